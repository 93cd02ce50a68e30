"""Making an estimator's probabilities and errors mean what they say."""

from functools import cache

import numpy as np
import torch
from sklearn.metrics import average_precision_score
from torch import Tensor
from torch.nn import functional

from weatherglass.conditions import FAMILIES
from weatherglass.training.corpus import columns
from weatherglass.training.losses import weighted_mean

FAMILY_WEIGHT = 2
PULL = 5.0  # towards no correction, worth about this many pictures


@cache
def _families(device: torch.device) -> Tensor:
    """Family x member, with the shorter families repeating theirs."""
    return torch.tensor(
        [(4 * columns(members))[:4] for members in FAMILIES.values()], device=device
    )


def presence_loss(logit: Tensor, truth: dict[str, Tensor]) -> Tensor:
    """Cross-entropy of each condition, and of each family's likeliest member.

    Without the second, a sky that is surely grey but may be cloudy or overcast is called neither.
    """
    chances, trust, families = truth["chances"], truth["trust"], _families(logit.device)
    family_chance, likeliest = (chances * (trust > 0))[:, families].max(2)
    member_trust = trust[:, families]
    # A family is there if one member is, but is absent only if all are known to be.
    family_trust = torch.where(
        family_chance > 0.5,
        member_trust.gather(2, likeliest[..., None])[..., 0],
        member_trust.amin(2),
    )
    doubt = functional.binary_cross_entropy_with_logits(
        torch.cat([logit, logit[:, families].amax(2)], 1),
        torch.cat([chances, family_chance], 1),
        reduction="none",
    )
    return weighted_mean(doubt, torch.cat([trust, FAMILY_WEIGHT * family_trust], 1))


def calibrate(logit: Tensor, error: Tensor, miss: Tensor, truth: dict[str, Tensor]) -> Tensor:
    """`MeFormer.calibration`, from picture x condition tensors.

    Platt scaling for presence, and the ratio of the true to the predicted error for strength.
    """
    slope = torch.ones(logit.shape[1], requires_grad=True)
    offset = torch.zeros(logit.shape[1], requires_grad=True)
    optimizer = torch.optim.LBFGS([slope, offset], max_iter=50, line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        optimizer.zero_grad()
        fit = presence_loss(logit * slope + offset, truth) * truth["trust"].sum()
        total = fit + PULL * ((slope - 1).square() + offset.square()).sum()
        total.backward()
        return total

    optimizer.step(objective)
    happened, foreseen = (
        (part * truth["exactness"]).sum(0) + 0.01 * PULL for part in (miss, error)
    )
    return torch.stack([slope.detach(), offset.detach(), happened / foreseen])


def family_precision(logit: Tensor, chances: Tensor, trust: Tensor) -> float:
    """The mean over families of average precision, where a label or the renderer settles it."""
    precisions = []
    for group in map(columns, FAMILIES.values()):
        known = trust[:, group].amax(1) == 1
        truth = (chances[:, group] * (trust[:, group] == 1))[known].amax(1) > 0.5
        if truth.any():
            precisions.append(average_precision_score(truth, logit[known][:, group].amax(1)))
    return float(np.mean(precisions)) if precisions else float("nan")
