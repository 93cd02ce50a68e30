"""Ways of looking at a photo, and of spoiling it, that every task's samples share."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from weatherglass.media.pixels import Pixels, from_float, resize, to_float
from weatherglass.rendering import camera
from weatherglass.rendering.fields import log_uniform

Sample = dict[str, np.ndarray]


def whole_view(pixels: Pixels, side: int, rng: Generator, least_area: float = 0.5) -> Pixels:
    """Most of the picture, squeezed into a square as at inference."""
    area, aspect = rng.uniform(least_area, 1.1), log_uniform(rng, 0.75, 1.33)
    height = pixels.shape[0] * math.sqrt(area * aspect)
    return _window(pixels, height, pixels.shape[1] * math.sqrt(area / aspect), (side, side), rng)


def shaped_view(pixels: Pixels, rows: int, columns: int, rng: Generator) -> Pixels:
    """As much of the picture as has about that shape."""
    scale = rng.uniform(0.85, 1.2) * min(pixels.shape[0] / rows, pixels.shape[1] / columns)
    return _window(pixels, scale * rows, scale * columns, (rows, columns), rng)


def close_view(pixels: Pixels, side: int, rng: Generator) -> Pixels:
    """A square at or near the picture's own scale."""
    reach = side if rng.random() < 0.55 else side * log_uniform(rng, 0.6, 2.2)
    reach = min(reach, *pixels.shape[:2])
    return _window(pixels, reach, reach, (side, side), rng)


def _window(
    pixels: Pixels, height: float, width: float, size: tuple[int, int], rng: Generator
) -> Pixels:
    rows, columns = (
        min(math.ceil(want), has) for want, has in zip((height, width), pixels.shape, strict=False)
    )
    top, left = (
        rng.integers(has - want + 1)
        for want, has in zip((rows, columns), pixels.shape, strict=False)
    )
    view = resize(pixels[top : top + rows, left : left + columns], *size)
    return to_float(cv2.flip(view, 1) if rng.random() < 0.5 else view)


def regrade(scene: Pixels, amount: float, rng: Generator) -> Pixels:
    """Another exposure, tone curve, white balance and saturation. Black stays black."""
    saturation = 0 if rng.random() < 0.06 * amount else math.exp(rng.normal(0, 0.25 * amount))
    gains = np.exp(rng.normal(-0.05, 0.18) * amount + rng.normal(0, 0.04 * amount, 3))
    mixing = gains[:, None] * (saturation * np.eye(3) + (1 - saturation) / 3)
    graded = cv2.transform(scene, mixing).clip(0, 1)
    bend = float(np.clip(rng.normal(0, 0.25 * amount), -0.6, 0.6))
    return graded * (graded * bend + (1 - bend))


def photograph(scene: Pixels, rng: Generator) -> Pixels:
    """As uint8, by some camera. Real and rendered views get the same, so neither stands out."""
    if rng.random() < 0.4:
        scene = camera.sharpen(scene, rng.uniform(-0.7, 1))
    if rng.random() < 0.2:
        scene = camera.add_grain(scene, log_uniform(rng, 0.003, 0.03), rng)
    pixels = from_float(scene, np.uint8)
    return camera.compress(pixels, int(rng.integers(45, 98))) if rng.random() < 0.45 else pixels


def blank(side: int, rng: Generator) -> Pixels:
    """A picture with no weather and no scene: a flat colour, a ramp, a page or a chart."""
    level = rng.choice([0, 1, rng.random()], p=[0.2, 0.3, 0.5])
    paper = (level + rng.normal(0, rng.choice([0, 0.03, 0.25]), 3)).clip(0, 1)
    page = np.full((side, side, 3), paper * 255, np.uint8)
    ink = (rng.random(3) * 255 if rng.random() < 0.3 else np.full(3, 255 * (level < 0.5))).tolist()
    if rng.random() < 0.55:
        size = rng.uniform(0.15, 0.6)
        for row in range(int(rng.integers(5, side // 3)), side, int(5 + 35 * size)):
            words = "".join(rng.choice(list("etaoinshrdlcumTA 1.  "), rng.integers(5, 70)))
            cv2.putText(page, words, (side // 12, row), 0, size, ink, 1, cv2.LINE_AA)
        for corners in rng.integers(side, size=(rng.integers(4), 2, 2)).tolist():
            cv2.rectangle(page, *corners, (rng.random(3) * 255).tolist(), int(rng.choice([-1, 1])))
    ramp = np.linspace(1, 1 if rng.random() < 0.7 else rng.random(), side, dtype=np.float32)
    return to_float(page) * (ramp[:, None, None] if rng.random() < 0.5 else ramp[:, None])
