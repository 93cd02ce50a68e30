"""Random quantities that the effects share."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from weatherglass.media.pixels import Pixels


def smooth_noise(height: int, width: int, cells: int, rng: Generator) -> Pixels:
    """A field of about unit variance with `cells` bumps along each side."""
    coarse = rng.standard_normal((cells + 1, cells + 1), dtype=np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return low * math.exp(rng.random() * math.log(high / low))
