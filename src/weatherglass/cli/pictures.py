"""`restore` and `render`: pictures and clips in, the same out."""

import json
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

import typer

from weatherglass.cli.batch import each, report_progress
from weatherglass.cli.common import (
    DeviceOption,
    Failures,
    Json,
    ModelOption,
    Overwrite,
    Paths,
    RemoveOption,
    Threads,
    printable,
    tell,
)
from weatherglass.errors import (
    PictureError,
    check_strength,
    needs_extra,
)
from weatherglass.inference.model_file import DEFAULT
from weatherglass.inference.restorer import AUTO, Restorer, parse_remove
from weatherglass.media.encoding import encode_edit
from weatherglass.media.files import Job, plan_outputs, sweep_drafts, write_whole
from weatherglass.media.pictures import Picture, read
from weatherglass.media.sheets import before_and_after
from weatherglass.media.suffixes import SUFFIXES, is_video
from weatherglass.rendering.parsing import parse_settings, parse_weather
from weatherglass.rendering.pictures import read_map, render_picture
from weatherglass.rendering.settings import LIMITS

Out = Annotated[Path, typer.Option("--out", "-o", help="A folder or, for one input, a file.")]
Format = Annotated[str | None, typer.Option(help="png, jpg, mp4... Default: each input's own.")]
Strip = Annotated[bool, typer.Option("--strip-metadata", help="Drop date, place and device.")]

Facts = dict[str, Any]
Edit = Callable[[Job, Picture], tuple[Picture, Facts]]
EditClip = Callable[[Job], Facts]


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
) -> None:
    """Remove rain, snow and fog. A picture with none is copied as it is."""
    parse_remove(remove)
    check_strength("--strength", strength)
    jobs = plan_outputs(paths, out, format)
    restorer = Restorer.load(model, device, threads)

    def edit(job: Job, picture: Picture) -> tuple[Picture, Facts]:
        result = restorer.restore_picture(picture, remove, strength)
        shown = before_and_after(picture, result.picture) if compare else result.picture
        return shown, {"removed": result.removed}

    def edit_clip(job: Job) -> Facts:
        options = (remove, strength, compare, strip_metadata, report_progress)
        return asdict(_video().restore(job.source, job.output, restorer, *options))

    _edit_all(edit, edit_clip, jobs, "Restoring", overwrite, strip_metadata, as_json)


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
) -> None:
    """Add any of the 14 conditions, alone or together."""
    strengths, settings = parse_weather(weather), parse_settings(",".join(changes or ()))
    maps = read_map(depth, "depth map"), read_map(sky, "sky mask")
    jobs = plan_outputs(paths, out, format, filter(None, (depth, sky)))

    def seed_of(job: Job) -> int | None:
        if seed is None or paths == [job.source]:
            return seed
        place = job.output.relative_to(out).with_suffix("").as_posix()  # each gets its own drops
        return zlib.crc32(f"{seed}/{place}".encode(errors="surrogatepass"))

    def edit(job: Job, picture: Picture) -> tuple[Picture, Facts]:
        result = render_picture(picture, strengths, seed_of(job), settings, maps)
        return result, {"seed": seed_of(job)}

    def edit_clip(job: Job) -> Facts:
        options = (strengths, seed_of(job), settings, maps, strip_metadata, report_progress)
        dropped = _video().render(job.source, job.output, *options).dropped
        return {"seed": seed_of(job), "dropped": dropped}

    _edit_all(edit, edit_clip, jobs, "Rendering", overwrite, strip_metadata, as_json)


def _video() -> ModuleType:
    with needs_extra("video", PictureError):
        from weatherglass.video import verbs
    return verbs


def _edit_all(
    edit: Edit,
    edit_clip: EditClip,
    jobs: list[Job],
    activity: str,
    overwrite: bool,
    strip: bool,
    as_json: bool,
) -> None:
    def work(job: Job) -> Facts | None:
        if job.refusal:
            raise PictureError(job.refusal)
        if job.output.is_file() and job.source.is_file() and not overwrite:
            return None
        if is_video(job.source):
            return edit_clip(job)
        original = read(job.source)
        picture, facts = edit(job, original)
        # A name that is kept keeps its format, even where its extension is the wrong one.
        format = SUFFIXES[job.output.suffix.lower()] if job.convert else str(original.format)
        data = encode_edit(original, picture, format, strip) or job.source.read_bytes()
        write_whole(job.output, data)
        return facts

    sweep_drafts(job.output for job in jobs)
    failures, tally = Failures(as_json), Counter[str]()
    for job, facts in each(work, jobs, activity, slow=any(is_video(job.source) for job in jobs)):
        if isinstance(facts, PictureError):
            failures.add(job.source, facts)
            continue
        tally["skipped" if facts is None else "written"] += 1
        if facts and facts.get("dropped"):
            tell(f"{job.output} does not have its source's {', '.join(facts['dropped'])}")
        if facts is None:
            tell(f"skipped {job.source}: {job.output} exists (--overwrite replaces it)")
        elif as_json:
            print(
                json.dumps({"path": str(job.source), "output": str(job.output), **facts}),
                flush=True,
            )
        else:
            note = (
                f": removed {', '.join(facts['removed']) or 'nothing'}"
                if "removed" in facts
                else ""
            )
            print(printable(f"{job.source} -> {job.output}{note}"))
    if len(jobs) > 1:
        tell(f"{tally['written']} written, {tally['skipped']} skipped, {failures.count} failed")
    failures.exit()
