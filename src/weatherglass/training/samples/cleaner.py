"""Crops with and without particles."""

import cv2
import numpy as np
from numpy.random import Generator

from weatherglass.media.pixels import Pixels, from_float
from weatherglass.rendering import air, camera
from weatherglass.rendering.fields import log_uniform
from weatherglass.training.corpus import Corpus, pick
from weatherglass.training.samples.showers import any_rain, any_snow, curtain
from weatherglass.training.samples.views import Sample, blank, close_view, regrade

# Rain, snow: how often each pair falls.
FALLS = {(1, 0): 0.7, (0, 1): 0.2, (1, 1): 0.06, (0, 0): 0.04}
CURTAIN_SHARE = 0.35  # of the showers that are lit and blown as real ones are


def cleaner_sample(corpus: Corpus, side: int, takes_orders: bool, rng: Generator) -> Sample:
    seen = target = _background(corpus, side, rng)
    falls = np.array(list(FALLS)[rng.choice(len(FALLS), p=list(FALLS.values()))], bool)
    # The cleaner is sometimes asked for what is not there, and sometimes for one kind of two.
    remove = falls | (rng.random(2) < 0.2)
    if not remove.any() or (falls.all() and rng.random() < 0.15):
        remove = rng.permutation([True, False])
    remove |= not takes_orders

    sharpness = rng.uniform(-0.5, 1.6) if rng.random() < 0.4 else 0
    hidden = False
    for style, falling, removed in zip((any_rain, any_snow), falls, remove, strict=True):
        if not falling:
            continue
        shower = style(rng)
        hidden |= shower.occlusion > 0
        far = [curtain(shower, rng)] if shower.patchiness and rng.random() < CURTAIN_SHARE else []
        for part in (*far, shower):
            opacity = part.opacity(side, side, rng)
            if sharpness and shower.occlusion:
                opacity = np.minimum(camera.sharpen(opacity, sharpness), 1)
            seen = part.over(seen, opacity)
            if not removed:
                target = part.over(target, opacity)
            elif part is not shower:  # its even veil is fog, which is the scout's to judge
                target = part.over(target, np.full_like(opacity, opacity.mean()))
    pair = [from_float(picture, np.uint8) for picture in (seen, target)]
    # Particles that hide the scene are the ones in real photos, and those are mostly JPEGs. The
    # target is one too, so that the two differ only where something falls.
    if rng.random() < (0.6 if hidden else 0.08):
        quality = int(rng.integers(65, 99))
        pair = [camera.compress(pixels, quality) for pixels in pair]
    return {"seen": pair[0], "target": pair[1], "remove": remove.astype(np.float32)}


def _background(corpus: Corpus, side: int, rng: Generator) -> Pixels:
    if rng.random() < 0.01:
        return blank(side, rng)
    # Particles are hardest to tell from busy textures, so those are seen more often.
    choices = (pick(corpus.scenes, corpus.dry_photos, 0.8, rng) for _ in range(rng.integers(1, 4)))
    scene = max(
        (close_view(example.pixels, side, rng) for example in choices),
        key=lambda view: cv2.norm(view[:, 1:], view[:, :-1]),
    )
    if rng.random() < 0.2:  # horizontal textures become look-alikes of rain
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
