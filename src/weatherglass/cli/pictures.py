"""`restore` and `render`: pictures and clips in, the same out."""

import ctypes
import platform
import zlib
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from weatherglass.cli.batch import Facts, Ray, RayAddress, hire, write_all
from weatherglass.cli.common import (
    DeviceOption,
    Json,
    ModelOption,
    Out,
    Overwrite,
    Paths,
    RemoveOption,
    Threads,
    video_verbs,
)
from weatherglass.cluster.crew import report_progress
from weatherglass.errors import check_strength
from weatherglass.inference.model_file import DEFAULT
from weatherglass.inference.restorer import AUTO, Restorer, parse_remove
from weatherglass.media.encoding import encode_edit
from weatherglass.media.files import opened, write_whole
from weatherglass.media.jobs import Job, plan_outputs
from weatherglass.media.pictures import Picture, read
from weatherglass.media.places import place, within
from weatherglass.media.sheets import before_and_after
from weatherglass.media.suffixes import SUFFIXES, is_video
from weatherglass.rendering.parsing import parse_settings, parse_weather
from weatherglass.rendering.pictures import read_map, render_picture
from weatherglass.rendering.settings import LIMITS

Format = Annotated[str | None, typer.Option(help="png, jpg, mp4... Default: each input's own.")]
Strip = Annotated[bool, typer.Option("--strip-metadata", help="Drop date, place and device.")]

M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD = -1, -2, -3  # from malloc.h

Edit = Callable[[Picture], tuple[Picture, Facts]]


def restore(
    paths: Paths,
    out: Out,
    remove: RemoveOption = AUTO,
    strength: Annotated[float, typer.Option(help="From 0 (no change) to 1.")] = 1,
    model: ModelOption = DEFAULT,
    format: Format = None,
    compare: Annotated[bool, typer.Option("--compare", help="Write before beside after.")] = False,
    overwrite: Overwrite = False,
    strip_metadata: Strip = False,
    as_json: Json = False,
    device: DeviceOption = "auto",
    threads: Threads = None,
    ray: Ray = False,
    ray_address: RayAddress = None,
) -> None:
    """Remove rain, snow and fog. A picture with none is copied as it is."""
    parse_remove(remove)
    check_strength("--strength", strength)
    jobs = plan_outputs(list(map(place, paths)), place(out), format)
    crew = hire(len(jobs), device, threads, ray, ray_address)
    restorer = crew.load(Restorer.load, model)

    def edit(picture: Picture) -> tuple[Picture, Facts]:
        result = restorer.here.restore_picture(picture, remove, strength)
        shown = before_and_after(picture, result.picture) if compare else result.picture
        return shown, {"removed": result.removed}

    def write(job: Job) -> Facts:
        if not is_video(job.source):
            return _write_picture(job, edit, strip_metadata)
        options = (remove, strength, compare, strip_metadata, report_progress)
        return asdict(video_verbs().restore(job.source, job.output, restorer.here, *options))

    write_all(write, jobs, "Restoring", crew, overwrite, as_json)


def render(
    paths: Paths,
    out: Out,
    weather: Annotated[str, typer.Option(help="Conditions and strengths: rain=0.6,foggy=0.4.")],
    depth: Annotated[Path | None, typer.Option(help="A grey map, brighter where farther.")] = None,
    sky: Annotated[Path | None, typer.Option(help="A mask, white on the sky.")] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help=f"One of {', '.join(LIMITS)}."),
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Repeats the same weather.")] = None,
    format: Format = None,
    overwrite: Overwrite = False,
    strip_metadata: Strip = False,
    as_json: Json = False,
    threads: Threads = None,
    ray: Ray = False,
    ray_address: RayAddress = None,
) -> None:
    """Add any of the 14 conditions, alone or together."""
    strengths, settings = parse_weather(weather), parse_settings(",".join(changes or ()))
    maps = read_map(depth, "depth map"), read_map(sky, "sky mask")
    sources, folder = list(map(place, paths)), place(out)
    jobs = plan_outputs(sources, folder, format, filter(None, (depth, sky)))
    alone = sources == [jobs[0].source]

    def write(job: Job) -> Facts:
        own = seed
        if seed is not None and not alone:  # each gets its own drops
            name = within(job.output, folder).with_suffix("").as_posix()
            own = zlib.crc32(f"{seed}/{name}".encode(errors="surrogatepass"))

        def edit(picture: Picture) -> tuple[Picture, Facts]:
            return render_picture(picture, strengths, own, settings, maps), {"seed": own}

        if not is_video(job.source):
            return _write_picture(job, edit, strip_metadata)
        options = (strengths, own, settings, maps, strip_metadata, report_progress)
        written = video_verbs().render(job.source, job.output, *options)
        return {"seed": own, "dropped": written.dropped}

    _keep_freed_memory()
    crew = hire(len(jobs), "cpu", threads, ray, ray_address)
    write_all(write, jobs, "Rendering", crew, overwrite, as_json)


def _keep_freed_memory() -> None:
    """glibc gives freed arrays back to the kernel, which costs rendering a fifth of its time."""
    if platform.libc_ver()[0] == "glibc":
        for option, megabytes in ((M_MMAP_THRESHOLD, 32), (M_TRIM_THRESHOLD, 256), (M_TOP_PAD, 64)):
            ctypes.CDLL(None).mallopt(option, megabytes * 2**20)


def _write_picture(job: Job, edit: Edit, strip: bool) -> Facts:
    with opened(job.source) as file:
        picture, facts = edit(original := read(file))
        # A name that is kept keeps its format, even where its extension is the wrong one.
        format = SUFFIXES[job.output.suffix.lower()] if job.convert else str(original.format)
        file.seek(0)
        write_whole(job.output, encode_edit(original, picture, format, strip) or file.read())
    return facts
