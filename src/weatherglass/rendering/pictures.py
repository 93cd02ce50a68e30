"""Rendering over a picture of any sample type, with depth maps and sky masks as users have them."""

import numpy as np

from weatherglass.errors import PictureError
from weatherglass.media.pictures import Picture, Source, read
from weatherglass.media.pixels import Pixels, from_float, luminance, to_float
from weatherglass.rendering.geometry import survey
from weatherglass.rendering.settings import Settings
from weatherglass.rendering.weather import DEFAULTS, Weather, render

MOST_PIXELS = 110_000_000
LONGEST_SIDE = 32_000  # OpenCV remaps nothing longer


def read_map(source: Source | None, name: str) -> Pixels | None:
    """A grey picture, scaled so that its brightest value is 1."""
    if source is None:
        return None
    if isinstance(source, np.ndarray) and source.dtype.kind in "bf" and source.size:
        source = np.divide(source, max(float(source.max()), 1e-6), dtype=np.float32)
    try:
        values = to_float(luminance(read(source).rgb))
    except PictureError as error:
        raise PictureError(f"the {name}: {error}") from error
    return values / np.maximum(values.max(), 1e-6)


def render_picture(
    picture: Picture,
    weather: Weather,
    seed: int | None,
    settings: Settings = DEFAULTS,
    depth: Pixels | None = None,
    sky: Pixels | None = None,
) -> Picture:
    height, width = picture.rgb.shape[:2]
    if height * width > MOST_PIXELS or max(height, width) > LONGEST_SIDE:
        limits = f"{MOST_PIXELS // 10**6} megapixels and {LONGEST_SIDE} pixels a side"
        raise PictureError(f"too large to render: the limits are {limits}")
    scene = to_float(picture.rgb)
    geometry = None if depth is None and sky is None else survey(scene, depth, sky)
    rendered = render(scene, weather, seed, settings, geometry)
    return picture.with_rgb(from_float(rendered, picture.rgb.dtype))
