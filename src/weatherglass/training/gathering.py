"""A recipe's folders, labels and teacher, read into a corpus."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from weatherglass.classes import translation
from weatherglass.conditions import ADVERSE, CONDITIONS, REMOVABLE
from weatherglass.errors import WeatherglassError, naming
from weatherglass.evaluation.class_maps import Frame, find_frames
from weatherglass.evaluation.labels import read_labels
from weatherglass.evaluation.pairs import find_pairs
from weatherglass.inference.estimator import Estimator
from weatherglass.inference.model_file import DEFAULT
from weatherglass.inference.segmenter import resize_classes, working_size
from weatherglass.media.files import pictures_in
from weatherglass.media.pixels import resize, to_type
from weatherglass.networks.segmenter import SegmenterSettings
from weatherglass.training import teacher
from weatherglass.training.corpus import Corpus, Example, Values, with_the_14
from weatherglass.training.recipe import Recipe

HELD_BYTES = 4e9  # of decoded pictures; the rest are decoded at each use
DECODED_AT_ONCE = 64

Group = tuple[int, ...]  # the places of the conditions that one label speaks of
Known = dict[Group, tuple[float, float]]  # presence and strength


def gather(recipe: Recipe, conditions: Sequence[str] = CONDITIONS) -> Corpus:
    """`conditions` are the network's, which say what the labels' names mean."""
    root, names = Path(recipe.data), with_the_14(conditions)
    known = _labels(root / recipe.labels, conditions) if recipe.labels else {}
    is_scene = {} if recipe.photos else dict.fromkeys(known, False)
    for folder in (*recipe.photos, *recipe.scenes):
        if not (found := list(pictures_in(root / folder))):
            raise WeatherglassError(f"no pictures in {root / folder}: use --set data=FOLDER")
        is_scene |= dict.fromkeys(found, folder in recipe.scenes)
    known = {path.resolve(): labels for path, labels in known.items()}

    def blank(path: Path, scene: bool = False, target: Path | None = None) -> Example:
        unknown = np.full(len(names), np.nan, np.float32)
        return Example(
            _name(path, root), path, scene, unknown, unknown > 0, unknown, np.nan, target
        )

    examples = _decoded(
        [blank(path, scene) for path, scene in is_scene.items()]
        + [blank(a, target=b) for folder in recipe.pairs for a, b in _pairs(root / folder)]
    )
    if recipe.teacher and is_scene:
        examples[: len(is_scene)] = _taught(examples, list(is_scene), names, recipe)
    absent = {tuple(map(names.index, group)): (0.0, 0.0) for group in REMOVABLE.values()}
    for number, (path, scene) in enumerate(is_scene.items()):
        labels = absent if scene else known.get(path.resolve(), {})
        example = examples[number]
        chances, labelled, strengths = combine(example.chances, example.strengths, labels)
        streaks = float(np.fmin(example.streaks, 1) * chances[names.index("rain")])
        examples[number] = replace(
            example, chances=chances, labelled=labelled, strengths=strengths, streaks=streaks
        )
    return Corpus(examples, names)


def gather_frames(recipe: Recipe, settings: SegmenterSettings) -> Corpus:
    """Held in memory, at the size that the segmenter sees."""
    root, names = Path(recipe.data), with_the_14((*ADVERSE.values(), *settings.conditions))

    def example(lookup: list[int], frame: Frame) -> Example:
        with naming(frame.picture):
            rgb, class_map = frame.read(lookup)
        size = working_size(rgb.shape[0], rgb.shape[1], settings.side)
        chances = np.array([name == ADVERSE.get(frame.weather) for name in names], np.float32)
        picture, class_map = to_type(resize(rgb, *size), np.uint8), resize_classes(class_map, *size)
        facts = (False, chances, chances >= 0, chances * np.nan, np.nan)
        return Example(_name(frame.picture, root), picture, *facts, class_map=class_map)

    examples: list[Example] = []
    for folder in recipe.class_maps:
        found = find_frames(root / folder, "train")
        if not (lookup := translation(found.classes, settings.classes)):
            raise WeatherglassError(
                f"network.classes must hold those of {root / folder}: {', '.join(found.classes)}"
            )
        with ThreadPoolExecutor() as pool:
            examples += pool.map(partial(example, lookup), found.frames)
    return Corpus(examples, names)


def _name(path: Path, root: Path) -> str:
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def combine(
    opinion: Values, amounts: Values, known: Known
) -> tuple[Values, NDArray[np.bool_], Values]:
    """A label settles its group of conditions. The teacher picks the member and fills the rest."""
    chances, strengths, labelled = opinion.copy(), amounts.copy(), np.zeros(len(opinion), bool)
    for members, (presence, strength) in known.items():
        group = list(members)
        if not chances[group].max() > 0:  # with no opinion, it is the family's usual member
            chances[group[0]] = 1
        shares = chances[group] / np.nanmax(chances[group])
        chances[group] = shares if presence else 0
        labelled[group] = True
        if not np.isnan(strength):
            strengths[group] = strength * shares if strength else 0
        elif not presence:
            strengths[group] = 0
    return chances, labelled, strengths


def _labels(source: Path, conditions: Sequence[str]) -> dict[Path, Known]:
    labels, names = read_labels(source, conditions, "train"), with_the_14(conditions)
    if missing := [path for path in labels.paths if not path.is_file()]:
        raise WeatherglassError(
            f"{source} names {len(missing)} missing pictures, such as {missing[0]}"
        )
    groups = [tuple(map(names.index, members)) for members in labels.columns.values()]
    strengths = labels.values if labels.are_strengths else labels.values * np.nan
    rows = np.stack([labels.presence, strengths], 2).tolist()
    return {
        path: {group: (a, b) for group, (a, b) in zip(groups, row, strict=True) if a >= 0}
        for path, row in zip(labels.paths, rows, strict=True)
    }


def _pairs(folder: Path) -> list[tuple[Path, Path]]:
    pairs = find_pairs(folder, split="train")
    if pairs.unpaired:
        raise WeatherglassError(
            f"{len(pairs.unpaired)} pictures in {folder} are unpaired, such as "
            f"{next(iter(pairs.unpaired))}"
        )
    return list(pairs.matched.values())


def _decoded(examples: list[Example]) -> list[Example]:
    def decoded(example: Example) -> Example:
        target = None if example.target is None else example.target_pixels
        return replace(example, picture=example.pixels, target=target)

    done: list[Example] = []
    size = 0
    with ThreadPoolExecutor() as pool:
        while size < HELD_BYTES and (more := examples[len(done) : len(done) + DECODED_AT_ONCE]):
            done += pool.map(decoded, more)
            size += sum(e.pixels.size * (1 + (e.target is not None)) for e in done[-len(more) :])
    return done + examples[len(done) :]


def _taught(
    examples: list[Example], paths: list[Path], names: tuple[str, ...], recipe: Recipe
) -> list[Example]:
    """With the opinions of SigLIP, or of an estimator whose other answers are to be kept."""
    taught = []
    if recipe.teacher == DEFAULT or Path(recipe.teacher).is_file():
        estimator = Estimator.load(recipe.teacher)
        for example in examples[: len(paths)]:
            said = estimator(example.pixels).conditions
            figures = [
                (said[name].probability, said[name].strength) if name in said else (np.nan, np.nan)
                for name in names
            ]
            chances, strengths = np.array(figures, np.float32).T
            taught.append(replace(example, chances=chances, strengths=strengths))
        return taught
    opinions = teacher.opinions(recipe.teacher, paths, Path(recipe.teacher_cache))
    for example, (*opinion, streaks) in zip(examples, opinions, strict=False):
        chances = np.array([*opinion, *example.chances[len(opinion) :]], np.float32)
        taught.append(replace(example, chances=chances, streaks=streaks))
    return taught
