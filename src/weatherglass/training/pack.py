"""Everything that some recipes need, in one small zip file, for a machine with no network."""

import io
import json
import zipfile
from bisect import bisect_left
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, compress
from pathlib import Path, PurePosixPath

import numpy as np
import torch
from PIL import Image

from weatherglass.conditions import ADVERSE, CONDITIONS
from weatherglass.errors import WeatherglassError
from weatherglass.inference.model_file import DEFAULT
from weatherglass.media.encoding import encode_indices
from weatherglass.media.files import write_whole
from weatherglass.media.pictures import read_indices
from weatherglass.networks.meformer import MeFormer
from weatherglass.networks.segmenter import StreetSegmenter
from weatherglass.training.corpus import Corpus, Example, Values, decode, with_the_14
from weatherglass.training.gathering import gather, gather_frames
from weatherglass.training.recipe import Recipe
from weatherglass.training.weights import Network, Weights, build, model_task, read_weights

PACK_FORMAT = 1
INDEX = "index.json"
SCENE_BONUS = 25  # scenes are the truth for restoration, and need their fine texture
QUALITIES = range(20, 96)  # of WebP; below these, a network would learn from blocks
SIZE_SAMPLE = 150


def load_corpus(recipe: Recipe, network: Network | None = None) -> Corpus:
    """With labels for the conditions that `network` estimates."""
    conditions = getattr(network and network.settings, "conditions", CONDITIONS)
    if not Path(recipe.data).is_file():
        if isinstance(network, StreetSegmenter):
            return gather_frames(recipe, network.settings)
        return gather(recipe, conditions)
    names = with_the_14((*(ADVERSE.values() if recipe.class_maps else ()), *conditions))
    wanted = (*recipe.scenes, *recipe.pairs, *(recipe.photos or [""] * bool(recipe.labels)))

    def unpack(entry: dict) -> Example:
        chances, strengths = (
            np.array([entry[key].get(name, np.nan) for name in names], np.float32)
            for key in ("chances", "strengths")
        )
        picture, *target = (decode(pack.read(member), whole=True) for member in entry["members"])
        labelled = np.isin(names, entry["labelled"])
        facts = (entry["is_scene"], chances, labelled, strengths, entry["streaks"])
        if recipe.class_maps:
            class_map = read_indices(pack.read(entry["class_map"]))
            return Example(entry["name"], picture, *facts, class_map=class_map)
        return Example(entry["name"], picture, *facts, *target)

    with _open(recipe.data) as pack, ThreadPoolExecutor() as pool:
        entries = [
            entry
            for entry in _index(pack)["pictures"]
            if ("class_map" in entry) == bool(recipe.class_maps)
            and any(map(PurePosixPath(entry["name"]).is_relative_to, recipe.class_maps or wanted))
        ]
        return Corpus(list(pool.map(unpack, entries)), names)


def starting_network(recipe: Recipe) -> Network:
    if Path(recipe.data).is_file():
        with _open(recipe.data) as pack:
            if member := _index(pack)["starts"].get(_start_key(recipe)):
                return Weights.from_bytes(pack.read(member), recipe.data).network()
    if not recipe.start_from:
        return _tried(build(recipe.task, recipe.network, recipe.pretrained))
    found = read_weights(recipe.start_from, model_task(recipe.task))
    if recipe.task not in found:
        raise WeatherglassError(f"{recipe.start_from} holds no {recipe.task} to start from")
    return found[recipe.task].grown(recipe.network)


def _tried(network: Network) -> Network:
    if isinstance(network, MeFormer):
        side = network.settings.side
        try:
            network.eval()(torch.zeros(1, 3, side, side))
        except (AssertionError, RuntimeError) as error:
            raise WeatherglassError(
                f"network: the backbone cannot take side {side}: {error}"
            ) from error
    return network


def write_pack(recipes: Sequence[Recipe], file: Path, megabytes: float) -> tuple[int, int, int]:
    """Fit the pictures into about `megabytes`. Return how many, of how many, at what quality.

    Starting weights are extra, and are left out where the package ships them.
    """
    networks = [starting_network(recipe) for recipe in recipes]
    corpora = list(map(load_corpus, recipes, networks))
    entries = {_key(e): _entry(e, corpus.conditions) for corpus in corpora for e in corpus.examples}
    examples = list({_key(e): e for corpus in corpora for e in corpus.examples}.values())
    total = len(examples)
    examples, quality = _fit(examples, megabytes * 1e6)
    index: dict = {"format": PACK_FORMAT, "pictures": [], "starts": {}}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as pack, ThreadPoolExecutor() as pool:
        encoded = pool.map(_encoder(quality), examples)
        for number, (example, files) in enumerate(zip(examples, encoded, strict=True)):
            members = [f"{number}.webp", f"{number}-target.webp"][: len(files)]
            index["pictures"].append(entry := entries[_key(example)] | {"members": members})
            if example.class_map is not None:
                entry["class_map"] = name = f"{number}-classes.png"
                pack.writestr(name, encode_indices(example.class_map))
            for member, data in zip(members, files, strict=True):
                pack.writestr(member, data)
        for number, (recipe, network) in enumerate(zip(recipes, networks, strict=True)):
            if recipe.start_from != DEFAULT:
                member = index["starts"][_start_key(recipe)] = f"start-{number}.safetensors"
                weights = Weights.of(recipe.task, network)
                pack.writestr(member, weights.to_bytes(), zipfile.ZIP_DEFLATED)
        pack.writestr(INDEX, json.dumps(index), zipfile.ZIP_DEFLATED)
    write_whole(file, buffer.getvalue())
    return len(examples), total, quality


def _key(example: Example) -> tuple[str, bool]:
    """A segmenter's copy of a picture has its own size."""
    return example.name, example.class_map is None


def _start_key(recipe: Recipe) -> str:
    origin = recipe.start_from or recipe.pretrained
    return json.dumps([recipe.task, origin, recipe.network], sort_keys=True)


def _entry(example: Example, names: Sequence[str]) -> dict:
    def known(values: Values) -> dict[str, float]:
        return {name: round(v, 3) for name, v in zip(names, values.tolist(), strict=True) if v >= 0}

    return {
        "name": example.name,
        "is_scene": example.is_scene,
        "chances": known(example.chances),
        "strengths": known(example.strengths),
        "labelled": list(compress(names, example.labelled)),
        "streaks": round(example.streaks, 3),
    }


def _encoder(quality: int) -> Callable[[Example], list[bytes]]:
    def encode(example: Example) -> list[bytes]:
        targets = [] if example.target is None else [example.target_pixels]
        bonus = SCENE_BONUS * (example.is_scene or len(targets))
        files = []
        for pixels in (example.pixels, *targets):
            Image.fromarray(pixels).save(
                file := io.BytesIO(), "WEBP", quality=min(quality + bonus, 98)
            )
            files.append(file.getvalue())
        return files

    return encode


def _fit(examples: list[Example], size: float) -> tuple[list[Example], int]:
    """The best quality that fits, judged on a sample; at the least quality, fewer pictures."""
    sample = examples[:: max(1, len(examples) // SIZE_SAMPLE)]
    share = sum(e.pixels.size for e in sample) / sum(e.pixels.size for e in examples)

    def room(quality: int) -> float:
        with ThreadPoolExecutor() as pool:
            return size * share / sum(map(len, chain(*pool.map(_encoder(quality), sample))))

    quality = QUALITIES[max(bisect_left(QUALITIES, True, key=lambda q: room(q) < 1) - 1, 0)]
    count = min(int(room(quality) * len(examples)), len(examples))
    if not count:
        raise WeatherglassError("no picture fits: raise --megabytes")
    return [examples[number * len(examples) // count] for number in range(count)], quality


def _open(file: str) -> zipfile.ZipFile:
    if not zipfile.is_zipfile(file) or not zipfile.Path(file, INDEX).exists():
        raise WeatherglassError(f"{file} is damaged, or was not written by `weatherglass pack`")
    return zipfile.ZipFile(file)


def _index(pack: zipfile.ZipFile) -> dict:
    index = json.loads(pack.read(INDEX))
    if index["format"] > PACK_FORMAT:
        raise WeatherglassError(f"{pack.filename} is in a newer format: upgrade weatherglass")
    return index
