"""Crops with and without particles."""

import cv2
import numpy as np
from numpy.random import Generator

from weatherglass.media.pixels import Pixels, from_float
from weatherglass.rendering import air, camera
from weatherglass.rendering.fields import log_uniform
from weatherglass.training.corpus import Corpus, pick
from weatherglass.training.samples.showers import any_rain, any_snow
from weatherglass.training.samples.views import Sample, blank, close_view, regrade

# Rain, snow: how often each pair falls.
FALLS = {(1, 0): 0.62, (0, 1): 0.24, (1, 1): 0.07, (0, 0): 0.07}


def cleaner_sample(corpus: Corpus, side: int, rng: Generator) -> Sample:
    seen = target = _background(corpus, side, rng)
    falls = np.array(list(FALLS)[rng.choice(len(FALLS), p=list(FALLS.values()))], bool)
    # The cleaner is sometimes asked for what is not there, and sometimes for one kind of two.
    remove = falls | (rng.random(2) < 0.2)
    if not remove.any() or (falls.all() and rng.random() < 0.15):
        remove = rng.permutation([True, False])

    sharpness = rng.uniform(-0.5, 1.2) if rng.random() < 0.2 else 0
    hidden = False
    for style, falling, removed in zip((any_rain, any_snow), falls, remove, strict=True):
        if falling:
            shower = style(rng)
            opacity = shower.opacity(side, side, rng)
            if sharpness:
                opacity = np.minimum(camera.sharpen(opacity, sharpness), 1)
            seen = shower.over(seen, opacity)
            target = target if removed else shower.over(target, opacity)
            hidden |= shower.occlusion > 0
    pixels = from_float(seen, np.uint8)
    # Particles that hide the scene are the ones in real photos, and those are mostly JPEGs.
    if rng.random() < (0.5 if hidden else 0.1):
        pixels = camera.compress(pixels, int(rng.integers(65, 99)))
    return {
        "seen": pixels,
        "target": from_float(target, np.uint8),
        "remove": remove.astype(np.float32),
    }


def _background(corpus: Corpus, side: int, rng: Generator) -> Pixels:
    if rng.random() < 0.01:
        return blank(side, rng)
    scene = close_view(pick(corpus.scenes, corpus.dry_photos, 0.8, rng).pixels, side, rng)
    if rng.random() < 0.25:  # horizontal textures become look-alikes of rain
        scene = cv2.transpose(scene)
    if rng.random() < 0.1:
        scene = cv2.cvtColor(scene, cv2.COLOR_RGB2BGR)
    if rng.random() < 0.5:
        scene = regrade(scene, 1, rng)
    if rng.random() < 0.06:
        scene = cv2.GaussianBlur(scene, (0, 0), rng.uniform(0.7, 2.5))
    elif rng.random() < 0.15:
        scene = camera.sharpen(scene, rng.uniform(0.3, 1.5)).clip(0, 1)
    if rng.random() < 0.18:
        scene = air.veil(scene, rng.uniform(0.3, 0.95), rng.uniform(0.4, 0.95), 0.4)
    if rng.random() < 0.15:
        scene = camera.add_grain(scene, log_uniform(rng, 0.003, 0.02), rng)
    return scene
