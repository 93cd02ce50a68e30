"""Making an estimator's figures mean what they say, on held-out pictures."""

import numpy as np
import torch
from sklearn.metrics import average_precision_score
from torch import Tensor
from torch.nn import functional

from weatherglass.conditions import FAMILIES
from weatherglass.training.corpus import columns

PULL = 5.0  # towards no correction, worth about this many pictures


def calibrate(logit: Tensor, error: Tensor, miss: Tensor, truth: dict[str, Tensor]) -> Tensor:
    """`MeFormer.calibration`, from picture x condition tensors.

    Platt scaling for presence, and the ratio of the true to the predicted error for strength.
    """
    slope = torch.ones(logit.shape[1], requires_grad=True)
    offset = torch.zeros(logit.shape[1], requires_grad=True)
    optimizer = torch.optim.LBFGS([slope, offset], max_iter=50, line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        optimizer.zero_grad()
        fit = functional.binary_cross_entropy_with_logits(
            logit * slope + offset, truth["chances"], truth["trust"], reduction="sum"
        )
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
