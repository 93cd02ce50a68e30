"""Rendering over a picture of any sample type, with a depth map as users have them."""

from collections.abc import Mapping

import numpy as np

from weatherglass.errors import PictureError
from weatherglass.media.pictures import Picture, Source, read
from weatherglass.media.pixels import Pixels, from_float, luminance, to_float
from weatherglass.rendering.weather import render


def read_depth(source: Source) -> Pixels:
    """A grey picture as relative depth: black at the camera, its brightest value farthest."""
    try:
        depth = to_float(luminance(read(source).rgb))
    except PictureError as error:
        raise PictureError(f"the depth map: {error}") from error
    return depth / np.maximum(depth.max(), 1e-6)


def render_picture(
    picture: Picture, weather: Mapping[str, float], seed: int | None, depth: Pixels | None
) -> Picture:
    scene = render(to_float(picture.rgb), weather, seed, depth)
    return picture.with_rgb(from_float(scene, picture.rgb.dtype))
