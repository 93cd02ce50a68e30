"""Making an estimator's probabilities and errors mean what they say.

Tensors are picture x condition, and `names` are the conditions.
"""

from functools import cache

import numpy as np
import torch
from sklearn.metrics import average_precision_score
from torch import Tensor
from torch.nn import functional

from weatherglass.conditions import FAMILIES
from weatherglass.training.losses import weighted_mean

FAMILY_WEIGHT = 2
PULL = 5.0  # towards no correction, worth about this many pictures
THRESHOLDS = torch.linspace(0.25, 0.7, 10)

Names = tuple[str, ...]
Truth = dict[str, Tensor]


@cache
def _families(names: Names, device: torch.device) -> Tensor:
    """Family x member, with the shorter families repeating theirs. A stranger is one by itself."""
    groups = [[name for name in members if name in names] for members in FAMILIES.values()]
    groups += [[name] for name in names if not any(name in group for group in groups)]
    rows = [[names.index(name) for name in (4 * group)[:4]] for group in groups if group]
    return torch.tensor(rows, device=device)


def _by_family(truth: Truth, names: Names) -> tuple[Tensor, Tensor]:
    """Each family's chance, and the trust in it."""
    families = _families(names, truth["trust"].device)
    chance, likeliest = (truth["chances"] * (truth["trust"] > 0))[:, families].max(2)
    trust = truth["trust"][:, families]
    # A family is there if one member is, but is absent only if all are known to be.
    return chance, torch.where(
        chance > 0.5, trust.gather(2, likeliest[..., None])[..., 0], trust.amin(2)
    )


def presence_loss(logit: Tensor, truth: Truth, names: Names) -> Tensor:
    """Cross-entropy of each condition, and of each family's likeliest member.

    Without the second, a sky that is surely grey but may be cloudy or overcast is called neither.
    """
    family_chance, family_trust = _by_family(truth, names)
    doubt = functional.binary_cross_entropy_with_logits(
        torch.cat([logit, logit[:, _families(names, logit.device)].amax(2)], 1),
        torch.cat([truth["chances"], family_chance], 1),
        reduction="none",
    )
    return weighted_mean(doubt, torch.cat([truth["trust"], FAMILY_WEIGHT * family_trust], 1))


def calibrate(logit: Tensor, error: Tensor, miss: Tensor, truth: Truth, names: Names) -> Tensor:
    """`MeFormer.calibration`.

    Platt scaling for presence, and the ratio of the true to the predicted error for strength.
    """
    slope = torch.ones(logit.shape[1], requires_grad=True)
    offset = torch.zeros(logit.shape[1], requires_grad=True)
    optimizer = torch.optim.LBFGS([slope, offset], max_iter=50, line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        optimizer.zero_grad()
        fit = presence_loss(logit * slope + offset, truth, names) * truth["trust"].sum()
        total = fit + PULL * ((slope - 1).square() + offset.square()).sum()
        total.backward()
        return total

    optimizer.step(objective)
    happened, foreseen = (
        (part * truth["exactness"]).sum(0) + 0.01 * PULL for part in (miss, error)
    )
    return torch.stack([slope.detach(), offset.detach(), happened / foreseen])


def thresholds(probability: Tensor, truth: Truth, names: Names) -> Tensor:
    """For each condition, the probability from which its family's F1 is highest.

    Each cut is blurred and pulled slightly to one half, so that a few pictures cannot settle it.
    """
    families = _families(names, probability.device)
    chance, trust = _by_family(truth, names)
    said = ((probability[:, families].amax(2) - THRESHOLDS[:, None, None]) / 0.05).sigmoid()
    f1 = 2 * (said * chance * trust).sum(1) / (((said + chance) * trust).sum(1) + PULL)
    best = THRESHOLDS[(f1 - 0.1 * (THRESHOLDS[:, None] - 0.5) ** 2).argmax(0)]
    result = torch.zeros(len(names))
    result[families] = best[:, None]
    return result


def family_precision(logit: Tensor, truth: Truth, names: Names) -> float:
    """The mean over families of average precision, where a label or the renderer settles it."""
    precisions = []
    for group in _families(names, logit.device):
        settled = truth["trust"][:, group] == 1
        known = settled.any(1)
        there = (truth["chances"][:, group] * settled)[known].amax(1) > 0.5
        if there.any():
            precisions.append(average_precision_score(there, logit[known][:, group].amax(1)))
    return float(np.mean(precisions)) if precisions else float("nan")
