"""Fog and smog by Koschmieder's law: seen = scene * transmission + airlight * (1 - transmission).

The law holds for light, and a picture's values are a curve of light. `linearity` says how much of
that curve is undone first: 0 mixes the stored values, `LINEAR_LIGHT` is close to undoing sRGB.
`veil` and `unveil` use operators only, so that they serve numpy and torch alike.
"""

from typing import Any

import numpy as np
from numpy.random import Generator

from weatherglass.media.pixels import Pixels, luminance, resize, spread
from weatherglass.rendering.fields import smooth_noise

LINEAR_LIGHT = 0.9
FOG_TINT = (0.97, 0.99, 1.0)
SMOG_TINT = (0.93, 0.84, 0.68)


def _to_light(value: Any, linearity: Any) -> Any:
    return value * (value * linearity + (1 - linearity))


def _from_light(light: Any, linearity: Any) -> Any:
    half = (1 - linearity) / 2
    return light / (half + (light * linearity + half * half) ** 0.5)


def veil(scene: Any, transmission: Any, airlight: Any, linearity: Any = LINEAR_LIGHT) -> Any:
    air = _to_light(airlight, linearity)
    return _from_light((_to_light(scene, linearity) - air) * transmission + air, linearity)


def unveil(seen: Any, transmission: Any, airlight: Any, linearity: Any) -> Any:
    """The inverse of `veil`. The result can exceed 1."""
    air = _to_light(airlight, linearity)
    light = (_to_light(seen, linearity) - air) / transmission + air
    return _from_light(light.clip(min=0), linearity)


def add_fog(
    scene: Pixels, depth: Pixels, strength: float, tint: tuple[float, ...], rng: Generator
) -> Pixels:
    """At strength 1 the sky is gone and the foreground keeps about half its light."""
    density = 1 + 0.12 * smooth_noise(depth.shape[0], depth.shape[1], 3, rng)
    transmission = np.exp(-3.6 * float(strength) ** 2 * (depth + 0.02) * density)
    # Fog is lit by the scene's own light, so a night stays dark.
    brightest = float(np.quantile(luminance(resize(scene, 32, 32)), 0.9))
    airlight = np.array(tint, np.float32) * min(0.86, 0.1 + brightest)
    return veil(scene, spread(transmission), airlight)
