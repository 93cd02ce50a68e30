"""`dataset`."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Annotated

import typer

from weatherglass.cli.batch import Ray, RayAddress, each, hire
from weatherglass.cli.common import Failures, progress_bar, tell
from weatherglass.errors import PictureError, WeatherglassError, unknown_name
from weatherglass.media.files import opened, pictures_in, sweep_drafts
from weatherglass.media.pictures import read
from weatherglass.media.places import Place, place, within
from weatherglass.rendering.datasets import making
from weatherglass.rendering.datasets.manifest import (
    FALLING,
    GRADES,
    LONGEST_SIDE,
    MOST_SAMPLES,
    Kind,
    digest,
    plan,
)


def dataset(
    kind: Annotated[Kind, typer.Argument(help="Blends with labels, or pairs for restoration.")],
    scenes: Annotated[str, typer.Argument(help="A folder of outdoor photos in dry, clear air.")],
    out: Annotated[str, typer.Option("--out", "-o", help="The data set's folder.")],
    count: Annotated[int, typer.Option(min=1, max=MOST_SAMPLES, help="Samples in all.")],
    seed: Annotated[int, typer.Option(min=0, help="Another one gives other samples.")] = 0,
    size: Annotated[str, typer.Option(help="Width x height.")] = "512x256",
    grade: Annotated[str, typer.Option(help="rain-by-snow: the particle sizes.")] = "S,M,L",
    street: Annotated[bool, typer.Option("--street", help="rain-by-snow: add fog.")] = False,
    falling: Annotated[str, typer.Option(help="rain-by-snow: either, or both.")] = "rain,snow",
    workers: Annotated[int | None, typer.Option(min=1, help="Default: one a core.")] = None,
    ray: Ray = False,
    ray_address: RayAddress = None,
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
    falls = [name.strip() for name in falling.lower().split(",")]
    for name in set(falls).difference(FALLING):
        raise unknown_name("kind of particle", name, FALLING)
    if kind == "mepe" and (street or grades != list(GRADES) or falls != list(FALLING)):
        raise WeatherglassError("--street, --grade and --falling are for rain-by-snow")
    source, folder = place(scenes), place(out)
    if not source.is_dir():
        raise WeatherglassError(f"{source} is not a folder")

    failures, usable = Failures(), {}
    for path, sha in each(_checked, list(pictures_in(source, folder)), "Reading scenes"):
        if isinstance(sha, PictureError):
            failures.add(path, sha)
        else:
            usable[within(path, source).as_posix()] = sha

    shape = int(sides[1]), int(sides[2])
    manifest = plan(kind, usable, count, seed, shape, grades, street, falls)
    left = making.begin(manifest, folder)
    outcomes: Iterator[int | PictureError]
    if ray or ray_address:
        write = partial(making.write, scenes=source, folder=folder)
        crew = hire(len(left), "cpu", None, ray, ray_address)
        outcomes = crew.outcomes(write, making.jobs_of(manifest, left))
    else:
        outcomes = making.make(manifest, left, source, folder, workers)
    with progress_bar() as bar:
        row = bar.add_task("Rendering", total=count, completed=count - len(left))
        for made in outcomes:
            if isinstance(made, PictureError):
                raise made
            bar.advance(row, made)
    sweep_drafts(folder / file for sample in left for file in making.files_of(manifest, sample))
    tell(f"{len(left)} samples written to {folder}, {count - len(left)} already there")
    failures.exit()


def _checked(path: Place) -> str:
    with opened(path) as file:
        data = file.read()
    read(data)
    return digest(data)
