import math

import numpy as np
import pytest

from weatherglass import Condition, Report
from weatherglass.evaluation import estimation, restoration


def report(**probabilities):
    conditions = {name: Condition(p, p / 2, 0) for name, p in probabilities.items()}
    return Report([name for name, p in probabilities.items() if p >= 0.5], conditions)


def test_psnr_and_ssim_of_an_even_shift():
    figures = restoration.score(*(np.full((20, 20, 3), level, np.uint8) for level in (110, 100)))
    assert figures["psnr"] == pytest.approx(20 * math.log10(255 / 10))
    assert figures["psnr_y"] == pytest.approx(20 * math.log10(255 / (10 * 219 / 255)))
    steady = (0.01 * 255) ** 2
    assert figures["ssim"] == pytest.approx((2 * 110 * 100 + steady) / (110**2 + 100**2 + steady))


def test_classification_skips_unknown_labels():
    reports = [report(rain=0.9, snow=0.9), report(rain=0.8, snow=0.2), report(rain=0.1, snow=0.7)]
    truth = np.array([[1, np.nan], [0, 1], [0, 1]])
    figures = estimation.score(reports, [("rain",), ("snow",)], truth)
    expected = {
        "ap": 0.75,
        "ar": 0.75,
        "af1": 0.75,
        "op": 2 / 3,
        "or": 2 / 3,
        "map": 1,
        "f1": 2 / 3,
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected)


def test_blend_weights_are_compared_with_strength():
    reports = [report(rain=0.8, snow=0.4)]
    figures = estimation.score(reports, [("rain",), ("snow",)], np.array([[0.7, 0.3]]))
    assert figures["ssd"] == pytest.approx(0.3**2 + 0.1**2)
    assert figures["r2"] == pytest.approx(1 - 0.1 / 0.08)
    assert figures["kl"] == pytest.approx(0.7 * math.log(0.7 / 0.4) + 0.3 * math.log(0.3 / 0.2))
    assert figures["ce"] == pytest.approx(-0.7 * math.log(0.4) - 0.3 * math.log(0.2))
