"""Speed and memory of each verb, from the library and the command line, in one run.

python benchmarks/speed.py
"""

import tempfile
from functools import partial
from pathlib import Path

import torch
from measuring import SCENE, best, command, keep_memory, prenet_seconds_a_pixel, row, table
from PIL import Image
from transformers import SiglipVisionConfig, SiglipVisionModel

import weatherglass as wg
from weatherglass.media.pixels import Pixels, resize

SIZES = {"0.15 MP": (320, 480), "720p": (720, 1280), "12 MP": (3000, 4000)}
WEATHER = {"rain": 0.6}
FOLDER_SIZE = 100


def library(pictures: dict[str, Pixels]) -> None:
    prenet = prenet_seconds_a_pixel()
    with torch.inference_mode():
        network = SiglipVisionModel(SiglipVisionConfig()).eval()
        siglip = best(partial(network, torch.rand(1, 3, 224, 224)), 6)
    table("picture", "restore, ms", "x PReNet", "estimate, ms", "x SigLIP", "render, ms")
    for name, picture in pictures.items():
        repeats = 2 if picture.size > 1e7 else 10
        calls = (wg.restore, wg.estimate, partial(wg.render, weather=WEATHER))
        restore, estimate, render = (best(partial(call, picture), repeats) for call in calls)
        gain = prenet * picture[..., 0].size / restore
        estimates = f"{1000 * estimate:.1f}", round(siglip / estimate)
        row(name, round(1000 * restore), round(gain), *estimates, round(1000 * render))


def commands(pictures: dict[str, Pixels], root: Path) -> None:
    inputs = {name: root / f"{name}.jpg" for name in pictures}
    for name, path in inputs.items():
        Image.fromarray(pictures[name]).save(path, quality=92)
    folder = inputs[f"{FOLDER_SIZE} of 0.15 MP"] = root / "folder"
    folder.mkdir()
    for number in range(FOLDER_SIZE):
        (folder / f"{number}.jpg").write_bytes(inputs["0.15 MP"].read_bytes())

    out = ("-o", root / "out", "--overwrite")
    verbs = {"restore": out, "estimate": ("--json",), "render": (*out, "--weather", "rain=0.6")}
    table("JPEG", *verbs)
    for name, path in inputs.items():
        costs = [command("-m", "weatherglass", verb, path, *rest) for verb, rest in verbs.items()]
        row(name, *(f"{seconds:.1f} s, {peak:.0f} MB" for seconds, peak in costs))


if __name__ == "__main__":
    keep_memory()
    rainy = {name: wg.render(resize(SCENE, *size), WEATHER, 1) for name, size in SIZES.items()}
    library(rainy)
    with tempfile.TemporaryDirectory() as scratch:
        commands(rainy, Path(scratch))
