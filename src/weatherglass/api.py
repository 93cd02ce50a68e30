"""One call for each verb. The shipped models load on first use and stay loaded."""

import os
from functools import cache
from pathlib import Path
from typing import overload

from PIL import Image

from weatherglass.errors import needs_extra
from weatherglass.inference.estimator import Estimator, Report
from weatherglass.inference.restorer import AUTO, Remove, Restorer
from weatherglass.inference.segmenter import Segmenter
from weatherglass.media.pictures import ImageSource, Source, read
from weatherglass.media.pixels import Pixels
from weatherglass.rendering.pictures import read_map, render_picture
from weatherglass.rendering.settings import Settings
from weatherglass.rendering.weather import DEFAULTS, Weather

File = str | os.PathLike[str]

_shipped_estimator = cache(Estimator.load)
_shipped_restorer = cache(Restorer.load)
_shipped_segmenter = cache(Segmenter.load)


def estimate(image: Source) -> Report:
    """The weather in a path, the bytes of a file, a PIL image or an RGB array."""
    return _shipped_estimator().estimate(image)


@overload
def restore(image: Pixels, remove: Remove = ..., strength: float = ...) -> Pixels: ...
@overload
def restore(image: ImageSource, remove: Remove = ..., strength: float = ...) -> Image.Image: ...
def restore(image: Source, remove: Remove = AUTO, strength: float = 1) -> Pixels | Image.Image:
    """The picture without its rain, snow and fog: an array for an array, else a PIL image.

    `remove` is "auto", for whatever is found, or names such as "rain,fog". A `strength` under 1
    blends the result with the original.
    """
    return _shipped_restorer().restore(image, remove, strength)


@overload
def render(
    image: Pixels,
    weather: Weather,
    seed: int | None = ...,
    depth: Source | None = ...,
    sky: Source | None = ...,
    settings: Settings = ...,
) -> Pixels: ...
@overload
def render(
    image: ImageSource,
    weather: Weather,
    seed: int | None = ...,
    depth: Source | None = ...,
    sky: Source | None = ...,
    settings: Settings = ...,
) -> Image.Image: ...
def render(
    image: Source,
    weather: Weather,
    seed: int | None = None,
    depth: Source | None = None,
    sky: Source | None = None,
    settings: Settings = DEFAULTS,
) -> Pixels | Image.Image:
    """The picture in weather such as `{"rain": 0.6}`: an array for an array, else a PIL image.

    The same `seed` gives the same picture. `depth` is a grey picture, brighter where farther, and
    `sky` one that is white on the sky. Without them, both are guessed.
    """
    maps = read_map(depth, "depth map"), read_map(sky, "sky mask")
    return render_picture(read(image), weather, seed, settings, maps).like(image)


def segment(image: Source) -> Pixels:
    """A street scene's class map: for each pixel, its class's place in `CLASSES`."""
    return _shipped_segmenter().segment(image)


def estimate_video(video: File, every: float = 1) -> list[tuple[float, Report]]:
    """Seconds from the start and the weather then, for one frame in each `every` seconds."""
    with needs_extra("video"):
        from weatherglass.video import verbs
    return verbs.estimate(Path(video), _shipped_estimator(), every)


def restore_video(
    video: File, output: File, remove: Remove = AUTO, strength: float = 1
) -> list[str]:
    """Write `output`, replacing any file of that name, and return what was removed."""
    with needs_extra("video"):
        from weatherglass.video import verbs
    return verbs.restore(Path(video), Path(output), _shipped_restorer(), remove, strength).removed


def render_video(
    video: File,
    output: File,
    weather: Weather,
    seed: int | None = None,
    settings: Settings = DEFAULTS,
) -> None:
    """Write `output`, replacing any file of that name, with particles that fall over time."""
    with needs_extra("video"):
        from weatherglass.video import verbs
    verbs.render(Path(video), Path(output), weather, seed, settings)
