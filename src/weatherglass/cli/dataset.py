"""`dataset`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from weatherglass.cli.batch import each
from weatherglass.cli.common import Failures, progress_bar, tell
from weatherglass.errors import PictureError, WeatherglassError, unknown_name
from weatherglass.media.files import pictures_in
from weatherglass.media.pictures import read
from weatherglass.rendering.datasets import making
from weatherglass.rendering.datasets.manifest import GRADES, Kind, digest, plan

MOST_SAMPLES, LONGEST_SIDE = 1_000_000, 8192


def dataset(
    kind: Annotated[Kind, typer.Argument(help="Blends with labels, or pairs for restoration.")],
    scenes: Annotated[Path, typer.Argument(help="A folder of outdoor photos in dry, clear air.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The data set's folder.")],
    count: Annotated[int, typer.Option(min=1, max=MOST_SAMPLES, help="Samples in all.")],
    seed: Annotated[int, typer.Option(min=0)] = 0,
    size: Annotated[str, typer.Option(help="Width x height.")] = "512x256",
    grade: Annotated[str, typer.Option(help="rain-by-snow: the particle sizes.")] = "S,M,L",
    street: Annotated[bool, typer.Option("--street", help="rain-by-snow: add fog.")] = False,
    workers: Annotated[int | None, typer.Option(min=1, help="Default: one a core.")] = None,
) -> None:
    """Render a data set, split 80/20 by scene. The same command resumes."""
    sides = re.fullmatch(r"(\d{1,9})\s*x\s*(\d{1,9})", size.strip().lower())
    if not sides or not all(1 <= int(side) <= LONGEST_SIDE for side in sides.groups()):
        raise WeatherglassError(
            f"--size takes 512x256, with sides up to {LONGEST_SIDE}, not {size!r}"
        )
    grades = [name.strip() for name in grade.upper().split(",")]
    for name in set(grades) - GRADES.keys():
        raise unknown_name("grade", name, GRADES)
    if kind == "mepe" and (street or grades != list(GRADES)):
        raise WeatherglassError("--street and --grade are for rain-by-snow")
    if not scenes.is_dir():
        raise WeatherglassError(f"{scenes} is not a folder")

    def check(path: Path) -> str:
        read(path)
        return digest(path.read_bytes())

    failures, usable = Failures(), {}
    for path, sha in each(check, list(pictures_in(scenes, passing_over=out)), "Reading scenes"):
        if isinstance(sha, PictureError):
            failures.add(path, sha)
        else:
            usable[path.relative_to(scenes).as_posix()] = sha

    manifest = plan(kind, usable, count, seed, (int(sides[1]), int(sides[2])), grades, street)
    left = making.begin(manifest, out)
    with progress_bar() as bar:
        row = bar.add_task("Rendering", total=count, completed=count - len(left))
        for made in making.make(manifest, left, scenes, out, workers):
            bar.advance(row, made)
    tell(f"{len(left)} samples written to {out}, {count - len(left)} already there")
    failures.exit()
