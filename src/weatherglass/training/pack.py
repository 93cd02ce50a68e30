"""Everything that some recipes need, in one small zip file, for a machine with no network."""

import io
import json
import zipfile
from bisect import bisect_left
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image

from weatherglass.errors import WeatherglassError
from weatherglass.inference.model_file import DEFAULT
from weatherglass.media.files import write_whole
from weatherglass.training.corpus import Corpus, Example, decode, read_folder
from weatherglass.training.recipe import Recipe
from weatherglass.training.weights import Network, Weights, build, model_task, read_weights

PACK_FORMAT = 1
INDEX = "index.json"
SCENE_BONUS = 25  # scenes are the truth for restoration, and need their fine texture
QUALITIES = range(20, 96)  # of WebP; below these, a network would learn from blocks
SIZE_SAMPLE = 150


def load_corpus(recipe: Recipe) -> Corpus:
    if not Path(recipe.data).is_file():
        return read_folder(recipe)
    with _open(recipe.data) as pack:
        wanted = (*recipe.scenes, *recipe.photos)
        entries = [
            entry
            for entry in _index(pack)["pictures"]
            if any(PurePosixPath(entry["name"]).is_relative_to(folder) for folder in wanted)
        ]
        files = [pack.read(entry["member"]) for entry in entries]
    with ThreadPoolExecutor() as pool:
        pictures = pool.map(decode, files)
    return Corpus(
        [
            Example(
                entry["name"],
                pixels,
                entry["is_scene"],
                np.array(entry["chances"], np.float32),
                np.array(entry["labelled"], bool),
                entry["streaks"],
            )
            for entry, pixels in zip(entries, pictures, strict=True)
        ]
    )


def starting_network(recipe: Recipe) -> Network:
    if Path(recipe.data).is_file():
        with _open(recipe.data) as pack:
            if member := _index(pack)["starts"].get(_start_key(recipe)):
                return Weights.from_bytes(pack.read(member), recipe.data).network()
    if not recipe.start_from:
        return build(recipe.task, recipe.network, recipe.pretrained)
    found = read_weights(recipe.start_from, model_task(recipe.task))
    if recipe.task not in found:
        raise WeatherglassError(f"{recipe.start_from} holds no {recipe.task} to start from")
    return found[recipe.task].network()


def write_pack(recipes: Sequence[Recipe], file: Path, megabytes: float) -> tuple[int, int, int]:
    """Fit the pictures into about `megabytes`. Return how many, of how many, at what quality.

    Starting weights are extra, and are left out where the package ships them.
    """
    examples = list(
        {e.name: e for recipe in recipes for e in load_corpus(recipe).examples}.values()
    )
    total = len(examples)
    examples, quality = _fit(examples, megabytes * 1e6)
    index: dict = {"format": PACK_FORMAT, "pictures": [], "starts": {}}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as pack, ThreadPoolExecutor() as pool:
        encoded = pool.map(_encoder(quality), examples)
        for number, (example, data) in enumerate(zip(examples, encoded, strict=True)):
            pack.writestr(f"{number}.webp", data)
            index["pictures"].append(
                {
                    "member": f"{number}.webp",
                    "name": example.name,
                    "is_scene": example.is_scene,
                    "chances": example.chances.astype(float).round(3).tolist(),
                    "labelled": example.labelled.tolist(),
                    "streaks": round(example.streaks, 3),
                }
            )
        for number, recipe in enumerate(recipes):
            if recipe.start_from != DEFAULT:
                member = index["starts"][_start_key(recipe)] = f"start-{number}.safetensors"
                weights = Weights.of(recipe.task, starting_network(recipe))
                pack.writestr(member, weights.to_bytes(), zipfile.ZIP_DEFLATED)
        pack.writestr(INDEX, json.dumps(index), zipfile.ZIP_DEFLATED)
    write_whole(file, buffer.getvalue())
    return len(examples), total, quality


def _start_key(recipe: Recipe) -> str:
    origin = recipe.start_from or [recipe.network, recipe.pretrained]
    return json.dumps([recipe.task, origin], sort_keys=True)


def _encoder(quality: int) -> Callable[[Example], bytes]:
    def encode(example: Example) -> bytes:
        file, bonus = io.BytesIO(), SCENE_BONUS * example.is_scene
        Image.fromarray(example.pixels).save(file, "WEBP", quality=min(quality + bonus, 98))
        return file.getvalue()

    return encode


def _fit(examples: list[Example], size: float) -> tuple[list[Example], int]:
    """The best quality that fits, judged on a sample; at the least quality, fewer pictures."""
    sample = examples[:: max(1, len(examples) // SIZE_SAMPLE)]
    share = sum(e.pixels.size for e in sample) / sum(e.pixels.size for e in examples)

    def room(quality: int) -> float:
        with ThreadPoolExecutor() as pool:
            return size * share / sum(map(len, pool.map(_encoder(quality), sample)))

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
