"""`restore` and `render`: pictures in, pictures out."""

import json
import zlib
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from weatherglass.cli.common import (
    DeviceOption,
    Failures,
    Json,
    ModelOption,
    Overwrite,
    Paths,
    RemoveOption,
    Threads,
    each,
    printable,
    tell,
)
from weatherglass.errors import PictureError, WeatherglassError, check_strength, unknown_name
from weatherglass.inference.model_file import DEFAULT
from weatherglass.inference.restorer import AUTO, Restorer, parse_remove
from weatherglass.media.encoding import SUFFIXES, encode, without_private_metadata
from weatherglass.media.files import Job, plan_outputs, sweep_drafts, write_whole
from weatherglass.media.pictures import Picture, read
from weatherglass.media.sheets import side_by_side
from weatherglass.rendering.pictures import read_map, render_picture
from weatherglass.rendering.settings import LIMITS, Settings
from weatherglass.rendering.weather import check_weather

Out = Annotated[Path, typer.Option("--out", "-o", help="A folder or, for one input, a file.")]
Format = Annotated[str | None, typer.Option(help="png, jpg, webp... Default: each input's own.")]
Strip = Annotated[bool, typer.Option("--strip-metadata", help="Drop date, place and device.")]

Facts = dict[str, Any]
Edit = Callable[[Job, Picture], tuple[Picture, Facts]]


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
        if not compare:
            return result.picture, {"removed": result.removed}
        sheet = side_by_side({"before": picture.rgb, "after": result.picture.rgb})
        metadata = {} if picture.grey else picture.metadata
        return Picture(sheet, format=picture.format, metadata=metadata), {"removed": result.removed}

    _edit_all(edit, jobs, "Restoring", overwrite, strip_metadata, as_json)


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
    strengths = parse_amounts(weather, "--weather rain=0.6,foggy=0.4")
    check_weather(strengths)
    amounts = parse_amounts(",".join(changes), "--set wind_m_s=2") if changes else {}
    for name in amounts.keys() - LIMITS.keys():
        raise unknown_name("setting", name, LIMITS)
    settings = Settings(**amounts)
    maps = read_map(depth, "depth map"), read_map(sky, "sky mask")
    jobs = plan_outputs(paths, out, format, filter(None, (depth, sky)))

    def edit(job: Job, picture: Picture) -> tuple[Picture, Facts]:
        own_seed = seed
        if seed is not None and paths != [job.source]:  # each of many pictures gets its own drops
            place = job.output.relative_to(out).with_suffix("").as_posix()
            own_seed = zlib.crc32(f"{seed}/{place}".encode(errors="surrogatepass"))
        return render_picture(picture, strengths, own_seed, settings, *maps), {"seed": own_seed}

    _edit_all(edit, jobs, "Rendering", overwrite, strip_metadata, as_json)


def parse_amounts(text: str, example: str) -> dict[str, float]:
    """`a=0.5,b=1/60` as a dictionary."""
    amounts = {}
    for item in text.lower().split(","):
        name, _, amount = (part.strip() for part in item.partition("="))
        if name in amounts:
            raise WeatherglassError(f"{name} is named twice")
        try:
            above, slash, below = amount.partition("/")
            amounts[name] = float(above) / (float(below) if slash else 1)
        except (ValueError, ZeroDivisionError):
            raise WeatherglassError(f"expected the form {example}, not {item!r}") from None
    return amounts


def _edit_all(
    edit: Edit, jobs: list[Job], activity: str, overwrite: bool, strip: bool, as_json: bool
) -> None:
    def work(job: Job) -> Facts | None:
        if job.refusal:
            raise PictureError(job.refusal)
        if job.output.is_file() and job.source.is_file() and not overwrite:
            return None
        original = read(job.source)
        picture, facts = edit(job, original)
        # A name that is kept keeps its format, even where its extension is the wrong one.
        format = SUFFIXES[job.output.suffix.lower()] if job.convert else str(original.format)
        if picture.rgb is original.rgb and format == original.format and not strip:
            data = job.source.read_bytes()
        else:
            data = encode(without_private_metadata(picture) if strip else picture, format)
        write_whole(job.output, data)
        return facts

    sweep_drafts(job.output for job in jobs)
    failures, tally = Failures(as_json), Counter[str]()
    for job, facts in each(work, jobs, activity):
        if isinstance(facts, PictureError):
            failures.add(job.source, facts)
            continue
        tally["skipped" if facts is None else "written"] += 1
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
