"""Each verb, on a video file."""

import math
import secrets
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import cv2
import numpy as np

from weatherglass.errors import WeatherglassError
from weatherglass.inference.estimator import Estimator, Report
from weatherglass.inference.restorer import AUTO, Remove, Restorer
from weatherglass.inference.segmenter import Segmenter
from weatherglass.media.ahead import Item, in_order
from weatherglass.media.files import drafting, opened, spare
from weatherglass.media.pictures import Picture
from weatherglass.media.pixels import Pixels, to_float, to_type
from weatherglass.media.places import Place
from weatherglass.media.suffixes import VIDEO_SUFFIXES
from weatherglass.rendering.geometry import Geometry, survey
from weatherglass.rendering.pictures import canvas_of, render_picture
from weatherglass.rendering.settings import Settings
from weatherglass.rendering.weather import DEFAULTS, Weather, check_weather
from weatherglass.video.reading import open_clip
from weatherglass.video.restoring import ClipRestorer
from weatherglass.video.steadiness import Moment, moments
from weatherglass.video.writing import Edit, Progress, Timed, rewrite

GEOMETRY_MEMORY_S = 0.7
FRAMES_AT_ONCE = 2


@dataclass(frozen=True)
class Written:
    removed: list[str]
    dropped: list[str]  # extras that a new video cannot carry, such as a data stream


def estimate(
    source: Place, estimator: Estimator, every: float = 1, progress: Progress | None = None
) -> list[tuple[float, Report]]:
    """The first frame of each `every` seconds, with its time."""
    if not every >= 0:
        raise WeatherglassError(f"every must be 0 or more seconds, not {every}")
    timeline, due = [], -math.inf
    with open_clip(source) as clip:
        for frame in clip.frames():
            if (time := round(clip.time_of(frame), 3)) >= due:
                timeline.append((time, estimator(clip.rgb(frame))))
                due = round((math.floor(time / every + 1e-6) + 1) * every, 3) if every else time
            if progress:
                progress(clip.share_done(frame))
    return timeline


def restore(
    source: Place,
    output: Place,
    restorer: Restorer,
    remove: Remove = AUTO,
    strength: float = 1,
    compare: bool = False,
    strip: bool = False,
    progress: Progress | None = None,
) -> Written:
    _check(source, output)
    restoring, originals = ClipRestorer(restorer, remove, strength), []

    def noted(frames: Iterator[Timed]) -> Iterator[Timed]:
        for time, rgb in frames:
            originals.append(rgb)
            yield time, rgb

    def beside(frames: Iterator[Timed]) -> Iterator[Pixels]:
        return (np.hstack([originals.pop(0), after]) for after in restoring(noted(frames)))

    with drafting(output) as draft:
        muxer = VIDEO_SUFFIXES[output.suffix.lower()]
        dropped = rewrite(source, draft, muxer, beside if compare else restoring, strip, progress)
        converted = muxer != VIDEO_SUFFIXES.get(source.suffix.lower())
        if not (restoring.removed or compare or strip or converted):
            with opened(source) as original, draft.open("wb") as copy:
                shutil.copyfileobj(original, copy)
            dropped = []
    return Written(restoring.removed, dropped)


def render(
    source: Place,
    output: Place,
    weather: Weather,
    seed: int | None = None,
    settings: Settings = DEFAULTS,
    maps: tuple[Pixels | None, Pixels | None] = (None, None),
    strip: bool = False,
    progress: Progress | None = None,
) -> Written:
    """`maps` are the depth and the sky, for a camera that does not move."""
    _check(source, output)
    check_weather(weather)
    one_seed = secrets.randbits(32) if seed is None else seed

    def surveyed(frames: Iterator[Timed]) -> Iterator[tuple[Moment, Geometry]]:
        old: Geometry | None = None
        for moment in moments(frames):
            new = survey(to_float(canvas_of(moment.rgb)), *maps)
            if old:
                steadied = {
                    name: moment.steadied(getattr(old, name), getattr(new, name), GEOMETRY_MEMORY_S)
                    for name in ("sky", "ground", "land_m")
                }
                drift = moment.memory(GEOMETRY_MEMORY_S) * (old.horizon - new.horizon)
                new = replace(new, horizon=new.horizon + drift, **steadied)
            old = new
            yield moment, new

    def draw(frame: tuple[Moment, Geometry]) -> Pixels:
        moment, layout = frame
        picture = Picture(moment.rgb)
        return render_picture(picture, weather, one_seed, settings, layout, moment.time).rgb

    return _write(source, output, lambda frames: _each(draw, surveyed(frames)), strip, progress)


def overlay(
    source: Place, output: Place, segmenter: Segmenter, progress: Progress | None = None
) -> Written:
    """Each frame, tinted with its classes' colours."""
    _check(source, output)

    def edit(frames: Iterator[Timed]) -> Iterator[Pixels]:
        return (to_type(segmenter.overlay(rgb, segmenter(rgb)), rgb.dtype) for _, rgb in frames)

    return _write(source, output, edit, False, progress)


def _each(work: Callable[[Item], Pixels], frames: Iterator[Item]) -> Iterator[Pixels]:
    """On other threads, while this one decodes and encodes, unless the threads are set to one."""
    if cv2.getNumThreads() == 1:
        yield from map(work, frames)
        return
    with ThreadPoolExecutor(FRAMES_AT_ONCE) as pool:
        yield from in_order(pool, work, frames, FRAMES_AT_ONCE + 1)


def _write(
    source: Place, output: Place, edit: Edit, strip: bool, progress: Progress | None
) -> Written:
    with drafting(output) as draft:
        muxer = VIDEO_SUFFIXES[output.suffix.lower()]
        return Written([], rewrite(source, draft, muxer, edit, strip, progress))


def _check(source: Place, output: Place) -> None:
    if output.suffix.lower() not in VIDEO_SUFFIXES:
        raise WeatherglassError(f"a video is written as {', '.join(VIDEO_SUFFIXES)}, not {output}")
    spare(output, [source])
