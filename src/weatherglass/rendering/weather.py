"""Named conditions at given strengths, rendered together."""

from collections.abc import Mapping

import numpy as np

from weatherglass.conditions import CONDITIONS
from weatherglass.errors import WeatherglassError, check_strength, unknown_name
from weatherglass.media.pixels import Pixels, resize
from weatherglass.rendering import air, precipitation
from weatherglass.rendering.geometry import guess_depth

RENDERED = ("foggy", "smog", "blizzard", "snowlight", "snow", "rain")


def check_weather(weather: Mapping[str, float]) -> None:
    for name, strength in weather.items():
        if name not in CONDITIONS:
            raise unknown_name("condition", name, CONDITIONS)
        if name not in RENDERED:
            raise WeatherglassError(f"cannot render {name}: choose from {', '.join(RENDERED)}")
        check_strength(f"the strength of {name}", strength)


def render(
    scene: Pixels,
    weather: Mapping[str, float],
    seed: int | None = None,
    depth: Pixels | None = None,
) -> Pixels:
    """`scene` in that weather. `depth` is a map of any size: 0 at the camera, 1 at the sky."""
    check_weather(weather)
    if seed is not None and seed < 0:
        raise WeatherglassError(f"the seed must be 0 or more, not {seed}")
    height, width = scene.shape[:2]
    root = np.random.default_rng(seed)
    wind_deg = root.uniform(-18, 18)
    # Each condition has its own stream: adding one does not move another's particles.
    streams = dict(zip(CONDITIONS, root.spawn(len(CONDITIONS)), strict=True))
    strengths = {name: weather[name] for name in RENDERED if weather.get(name)}

    veils = {"foggy": (1, air.FOG_TINT), "smog": (0.8, air.SMOG_TINT), "blizzard": (0.7, (1, 1, 1))}
    if strengths.keys() & veils.keys():
        depth = guess_depth(scene) if depth is None else resize(depth, height, width)
        for name, (density, tint) in veils.items():
            if name in strengths:
                scene = air.add_fog(scene, depth, density * strengths[name], tint, streams[name])

    scale = max((height * width / 1.5) ** 0.5 / precipitation.REFERENCE_SIDE_PX, 0.5)
    for name, strength in strengths.items():
        rng = streams[name]
        if name == "rain":
            shower = precipitation.rain(strength, wind_deg, rng)
        elif name == "snow":
            shower = precipitation.snow(strength, wind_deg, rng)
        elif name == "snowlight":
            shower = precipitation.snow(0.25 * strength, wind_deg, rng).scaled(0.8)
        elif name == "blizzard":
            gale_deg = wind_deg + float(np.copysign(48, wind_deg))
            shower = precipitation.snow(1.8 * strength, gale_deg, rng, speed=3.5)
        else:
            continue
        scene = shower.scaled(scale).fall(scene, rng)
    return scene
