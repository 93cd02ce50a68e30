"""The pictures that a run learns from, with what is known of each one's weather."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from weatherglass.conditions import CONDITIONS, REMOVABLE
from weatherglass.errors import PictureError, WeatherglassError
from weatherglass.evaluation.labels import read_labels
from weatherglass.media.files import pictures_in
from weatherglass.media.pictures import Source, read
from weatherglass.media.pixels import Pixels, shrink_to, to_type
from weatherglass.training import teacher
from weatherglass.training.recipe import Recipe

LONGEST_SIDE = 1024  # pictures are held in memory, decoded
UNLIKELY, SURE = 0.15, 0.75

Values = NDArray[np.float32]


def columns(names: Sequence[str]) -> list[int]:
    return [CONDITIONS.index(name) for name in names]


@dataclass(frozen=True)
class Example:
    name: str  # its path under the data folder
    pixels: Pixels
    is_scene: bool
    chances: Values  # of each condition, from the labels and the teacher; NaN where unknown
    labelled: NDArray[np.bool_]  # which chances a label settles
    streaks: float  # the chance that falling rain shows, which a wet street's does not

    def chance_of(self, removable: str) -> float:
        return float(np.fmax.reduce(self.chances[columns(REMOVABLE[removable])]))

    def lacks(self, *removables: str) -> bool:
        return self.is_scene or all(self.chance_of(name) < UNLIKELY for name in removables)

    def is_held_out(self, share: float) -> bool:
        """Decided by name alone, so that no later run trains on an earlier one's validation."""
        return int.from_bytes(hashlib.sha256(self.name.encode()).digest()[:4]) < share * 2**32


@dataclass(frozen=True)
class Corpus:
    examples: list[Example]

    def split(self, share: float) -> tuple["Corpus", "Corpus"]:
        """For training, and for validation."""
        held = [example for example in self.examples if example.is_held_out(share)]
        rest = [example for example in self.examples if not example.is_held_out(share)]
        if not held or not rest:
            raise WeatherglassError(
                f"{len(self.examples)} pictures are too few to set {share:.0%} aside: "
                "add more, or change validation_share"
            )
        return Corpus(rest), Corpus(held)

    @cached_property
    def scenes(self) -> list[Example]:
        return [example for example in self.examples if example.is_scene]

    @cached_property
    def photos(self) -> list[Example]:
        return [example for example in self.examples if not example.is_scene]

    @cached_property
    def showery_photos(self) -> list[Example]:
        return [e for e in self.photos if e.streaks > SURE or e.chance_of("snow") > SURE]

    @cached_property
    def dry_photos(self) -> list[Example]:
        return [example for example in self.photos if example.lacks("rain", "snow")]

    @cached_property
    def fair_photos(self) -> list[Example]:
        return [example for example in self.dry_photos if example.lacks("fog")]


def pick(first: list[Example], second: list[Example], share: float, rng: Generator) -> Example:
    """From `first` that share of the time. An empty list gives way to the other."""
    pool = first if first and (not second or rng.random() < share) else second
    if not pool:
        raise WeatherglassError(
            "no picture is known to be free of rain, snow and fog: add `scenes`"
        )
    return pool[rng.integers(len(pool))]


def decode(source: Source) -> Pixels:
    try:
        rgb = shrink_to(read(source).rgb, LONGEST_SIDE)
    except PictureError as error:
        raise PictureError(
            f"{source if isinstance(source, Path) else 'the pack'}: {error}"
        ) from error
    return to_type(rgb, np.uint8)


def read_folder(recipe: Recipe) -> Corpus:
    root = Path(recipe.data)
    is_scene: dict[Path, bool] = {}
    for folder in (*recipe.photos, *recipe.scenes):
        if not (found := list(pictures_in(root / folder))):
            raise WeatherglassError(f"no pictures in {root / folder}: use --set data=FOLDER")
        is_scene |= dict.fromkeys(found, folder in recipe.scenes)
    paths = list(is_scene)
    known = _known_labels(root / recipe.labels, paths) if recipe.labels else {}
    with ThreadPoolExecutor() as pool:
        pictures = list(pool.map(decode, paths))
    opinions = np.full((len(paths), len(teacher.COLUMNS)), np.nan, np.float32)
    if recipe.teacher:
        opinions = teacher.opinions(recipe.teacher, paths, Path(recipe.teacher_cache))

    absent = dict.fromkeys(REMOVABLE.values(), 0.0)
    examples = []
    for path, pixels, opinion in zip(paths, pictures, opinions, strict=True):
        chances, labelled = combine(opinion[:-1], absent if is_scene[path] else known.get(path, {}))
        streaks = float(np.fmin(opinion[-1], 1) * chances[CONDITIONS.index("rain")])
        name = (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
        examples.append(Example(name, pixels, is_scene[path], chances, labelled, streaks))
    return Corpus(examples)


def combine(
    opinion: Values, known: dict[tuple[str, ...], float]
) -> tuple[Values, NDArray[np.bool_]]:
    """A label settles its group of conditions. The teacher picks the member and fills the rest."""
    chances, labelled = opinion.copy(), np.zeros(len(CONDITIONS), bool)
    for members, value in known.items():
        group = columns(members)
        labelled[group] = True
        if value == 0:
            chances[group] = 0
        elif chances[group].max() > 0:
            chances[group] *= value / chances[group].max()
        else:
            chances[group[0]] = value
    return chances, labelled


def _known_labels(file: Path, paths: list[Path]) -> dict[Path, dict[tuple[str, ...], float]]:
    table = read_labels(file)
    if missing := [path for path in table.paths if not path.is_file()]:
        raise WeatherglassError(
            f"{file} names {len(missing)} missing pictures, such as {missing[0]}"
        )
    rows = dict(zip(map(Path.resolve, table.paths), table.values.tolist(), strict=True))
    return {
        path: {group: v for group, v in zip(table.columns.values(), row, strict=True) if v >= 0}
        for path in paths
        if (row := rows.get(path.resolve()))
    }
