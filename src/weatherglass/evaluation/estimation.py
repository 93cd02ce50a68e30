"""The MeFormer paper's measures. Arrays are picture x column, and an unknown label is NaN."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score

from weatherglass.errors import WeatherglassError
from weatherglass.inference.estimator import Report

FLOOR = 1e-4  # under logarithms; a report's own resolution


def score(
    reports: Sequence[Report], columns: Sequence[tuple[str, ...]], truth: NDArray
) -> dict[str, float | None]:
    """A column for a family takes its strongest member. A measure with no value is None."""
    known = np.isfinite(truth)
    if not known.any():
        raise WeatherglassError("no picture with a label could be scored")

    def gather(figure: str) -> NDArray:
        return np.array(
            [
                [max(getattr(r.conditions[n], figure) for n in names) for names in columns]
                for r in reports
            ]
        )

    said = np.array([[any(n in r.present for n in names) for names in columns] for r in reports])
    probability = gather("probability")
    # Labels of 0 and 1 say whether; labels in between say how much.
    amounts = probability if np.isin(truth[known], (0, 1)).all() else gather("strength")
    figures = _regression(amounts, truth) | _classification(said & known, probability, truth)
    return {name: float(value) if np.isfinite(value) else None for name, value in figures.items()}


def _regression(estimate: NDArray, truth: NDArray) -> dict[str, float]:
    """Eq. 27, 28 and 30 are summed over a picture's known columns, then averaged over pictures.

    R2 (Eq. 29) is pooled over all known cells.
    """
    count = np.isfinite(truth).any(1).sum()
    logarithm = np.log(estimate.clip(FLOOR))
    squares, variation = (
        np.nansum((truth - estimate) ** 2),
        np.nansum((truth - np.nanmean(truth)) ** 2),
    )
    return {
        "ssd": squares / count,
        "kl": np.nansum(truth * (np.log(truth.clip(FLOOR)) - logarithm)) / count,
        "r2": 1 - squares / variation if variation else np.nan,
        "ce": -np.nansum(truth * logarithm) / count,
    }


def _classification(said: NDArray, probability: NDArray, truth: NDArray) -> dict[str, float]:
    """AP and AR are means over the columns that have a positive. OP and OR pool all cells."""
    there, known = truth > 0, np.isfinite(truth)
    hits, claims, cases = (said & there).sum(0), said.sum(0), there.sum(0)
    scored = np.flatnonzero(cases)
    if not scored.size:
        return dict.fromkeys(("ap", "ar", "af1", "op", "or", "of1", "map", "f1"), np.nan)
    precision, recall = (hits / claims.clip(1))[scored], (hits / cases.clip(1))[scored]
    pooled_precision, pooled_recall = hits.sum() / max(claims.sum(), 1), hits.sum() / cases.sum()
    ranking = [
        average_precision_score(there[known[:, c], c], probability[known[:, c], c]) for c in scored
    ]
    return {
        "ap": precision.mean(),
        "ar": recall.mean(),
        "af1": _harmonic(precision.mean(), recall.mean()),
        "op": pooled_precision,
        "or": pooled_recall,
        "of1": _harmonic(pooled_precision, pooled_recall),
        "map": float(np.mean(ranking)),
        "f1": float(np.mean([_harmonic(p, r) for p, r in zip(precision, recall, strict=True)])),
    }


def _harmonic(precision: float, recall: float) -> float:
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0
