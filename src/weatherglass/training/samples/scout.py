"""Views with what there is to remove from them and, under rendered fog, the truth behind it."""

import math

import numpy as np
from numpy.random import Generator

from weatherglass.media.pixels import Pixels, from_float, luminance, resize, spread
from weatherglass.networks.scout import LEAST_TRANSMISSION
from weatherglass.rendering import air
from weatherglass.rendering.fields import log_uniform, smooth_noise
from weatherglass.rendering.geometry import NEAREST_M, SKY_M, follow_edges, survey
from weatherglass.rendering.light import light_level
from weatherglass.training.corpus import SURE, Corpus, pick
from weatherglass.training.samples import views
from weatherglass.training.samples.showers import any_rain, any_snow
from weatherglass.training.samples.views import Sample

VISIBLE_CHANGE = 0.008  # root mean square; fainter particles are neither present nor absent
VISIBLE_FOG = 0.82  # mean transmission, likewise
MAP_SHRINK = 8


def scout_sample(corpus: Corpus, side: int, rng: Generator) -> Sample:
    """`presence` is NaN where unknown. `paired` says whether the other entries are the truth."""
    kind = rng.random()
    transmission: Pixels = np.ones((side, side), np.float32)
    airlight, linearity, paired, real_fog = np.zeros(3), 0.0, False, False
    if kind < 0.03:
        seen = target = views.blank(side, rng)
        presence = [0.0, 0.0, 0.0]
    elif kind < 0.27 and corpus.photos:
        photo = pick(corpus.showery_photos, corpus.photos, 0.12, rng)
        seen = target = views.regrade(views.whole_view(photo.pixels, side, rng, 0.4), 0.6, rng)
        # The teacher is poor at seeing particles, so only its surest answers count.
        chances = (photo.streaks, photo.chance_of("snow"))
        presence = [0 if c < 0.06 else 1 if c > SURE else math.nan for c in chances]
        presence.append(photo.chance_of("fog"))
        real_fog = presence[-1] > SURE
    elif kind < 0.5:  # a crop at full size, where fog cannot be judged
        example = pick(corpus.scenes, corpus.dry_photos, 0.6, rng)
        seen = target = views.regrade(views.close_view(example.pixels, side, rng), 1, rng)
        if rng.random() < 0.25:
            seen = air.veil(seen, rng.uniform(0.3, 0.9), rng.uniform(0.4, 0.95), 0.4)
        seen, presence = _particles(seen, 0.38, 1, rng)
        presence.append(math.nan)
    else:
        example = pick(corpus.scenes, corpus.fair_photos, 0.45, rng)
        seen = target = views.regrade(views.whole_view(example.pixels, side, rng), 0.6, rng)
        fog, paired = 0.0, True
        # With nothing dark in view, such as in a bare sky, fog could not be told from its absence.
        if np.quantile(seen[::4, ::4], 0.01) < 0.2 and rng.random() < 0.72:
            linearity = (
                float(rng.choice([0, rng.random(), 1], p=[0.5, 0.25, 0.25])) * air.LINEAR_LIGHT
            )
            transmission, glow = _fog(seen, linearity, rng)
            # The target keeps the part of the fog that is too thick to undo.
            kept = transmission / np.maximum(transmission, LEAST_TRANSMISSION + 0.05)
            target = air.veil(seen, spread(kept), glow, linearity) if kept.min() < 1 else seen
            seen = air.veil(seen, spread(transmission), glow, linearity)
            fog = 1 if transmission.mean() < VISIBLE_FOG else math.nan
            transmission, airlight = transmission / kept, glow[side // 2, side // 2]
        before, (seen, presence) = seen, _particles(seen, 0.2, rng.uniform(0.35, 0.9), rng)
        paired = presence == [0, 0]
        if not paired and rng.random() < 0.6:  # fog is judged after cleaning, which leaves traces
            traces = rng.uniform(0.05, 0.25) * (seen - before)
            seen, target = before + traces, target + traces
            presence, paired = [math.nan, math.nan], True
        presence.append(fog)
    return {
        "seen": views.photograph(seen, rng)
        if not paired or rng.random() < 0.5
        else from_float(seen, np.uint8),
        "target": from_float(target, np.uint8),
        "presence": np.array(presence, np.float32),
        "transmission": resize(transmission, side // MAP_SHRINK, side // MAP_SHRINK),
        "air": np.array([*airlight, linearity], np.float32),
        "real_fog": np.array(real_fog, np.float32),
        "paired": np.array(paired, np.float32),
    }


def _particles(
    scene: Pixels, chance: float, scale: float, rng: Generator
) -> tuple[Pixels, list[float]]:
    presence = []
    falls = rng.random(2) < chance
    if falls.all() and rng.random() < 0.5:
        falls[rng.integers(2)] = False
    for style, falling in zip((any_rain, any_snow), falls, strict=True):
        presence.append(0.0)
        if falling:
            before, scene = scene, style(rng).scaled(scale).fall(scene, rng)
            visible = np.sqrt(np.mean((scene[::2] - before[::2]) ** 2)) > VISIBLE_CHANGE
            presence[-1] = 1 if visible else math.nan
    return scene, presence


def _fog(scene: Pixels, linearity: float, rng: Generator) -> tuple[Pixels, Pixels]:
    """Transmission and airlight. Depth is part guess and part chance, so the fog must be read."""
    side = len(scene)
    distance_m = survey(scene).distance_m
    depth = np.log(distance_m / NEAREST_M) / math.log(SKY_M / NEAREST_M)
    if rng.random() < 0.6:  # things at their own distances
        likeness = resize(scene, 48, 48) @ rng.normal(0, 1, 3).astype(np.float32)
        lumps = np.tanh(
            smooth_noise(48, 48, int(rng.integers(2, 6)), rng) + likeness - likeness.mean()
        )
        depth += (
            rng.uniform(0, 0.35)
            * (follow_edges(0.5 + 0.5 * lumps, scene) - 0.5)
            * 2
            * (1.1 - depth)
        )
    nearest = rng.uniform(0, 0.25) if rng.random() < 0.4 else rng.uniform(0.25, 0.9)
    depth = nearest + (1 - nearest) * depth.clip(0, 1) ** float(log_uniform(rng, 0.8, 2))
    thickness = log_uniform(rng, 0.22, 2.6) * (1.35 - nearest) * (1 - 0.3 * linearity)
    on_the_ground = rng.random() < 0.45  # as `render` makes it: the sky is lost in it
    if on_the_ground:
        depth, thickness = distance_m, log_uniform(rng, 0.002, 0.04)
    transmission = np.exp(-float(thickness) * depth).clip(min=1e-4)

    if on_the_ground and rng.random() < 0.6:
        colour = air.airlight(light_level(scene), fog=1, smog=0)
    elif rng.random() < 0.55:
        colour = np.full(3, rng.uniform(0.72, 1))
    else:  # real fog takes the colour and the brightness of the light
        brightest = float(np.quantile(luminance(scene)[::8, ::8], 0.9))
        warmth = rng.normal(0, 0.04) if rng.random() < 0.75 else rng.uniform(-0.3, 0.35)
        colour = (
            (0.15 + brightest)
            * rng.uniform(0.6, 1)
            * np.array([1, 1 - rng.uniform(0, 0.6) * warmth + rng.normal(0, 0.015), 1 - warmth])
        )
    unevenness = 0 if rng.random() < 0.5 else rng.uniform(0, 0.07)
    shade = 1 + unevenness * (smooth_noise(8, 8, 2, rng) + np.linspace(1, -1, 8)[:, None])
    return transmission, resize(
        (shade[..., None] * colour).clip(0, 1).astype(np.float32), side, side
    )
