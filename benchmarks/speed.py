"""Speed and memory of each verb, from the library and the command line, in one run.

    python benchmarks/speed.py

Linux only, as it reads the peak memory of child processes.
"""

import os
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from skimage import data
from torch import Tensor, nn
from transformers import SiglipVisionConfig, SiglipVisionModel

import weatherglass as wg
from weatherglass.media.pixels import Pixels, resize

SIZES = {"0.15 MP": (320, 480), "720p": (720, 1280), "12 MP": (3000, 4000)}
WEATHER = {"rain": 0.6}
FOLDER_SIZE = 100
# Without these, glibc hands large tensors back to the kernel, which slows PyTorch's side only.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**30), "MALLOC_TRIM_THRESHOLD_": str(2**31)}
PEAK = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


class PReNetCost(nn.Module):
    """The layers of PReNet (Ren et al., 2019), untrained: only their cost matters here."""

    def __init__(self) -> None:
        super().__init__()
        shapes = [(6, 32), *[(64, 32)] * 4, *[(32, 32)] * 10, (32, 3)]
        self.layers = nn.ModuleList(nn.Conv2d(*shape, 3, padding=1) for shape in shapes)

    def forward(self, rainy: Tensor) -> Tensor:
        first, *middle, last = self.layers
        estimate, memory = rainy, torch.zeros(1, 32, *rainy.shape[2:])
        state = memory
        for _ in range(6):
            joined = torch.cat([first(torch.cat([rainy, estimate], 1)).relu(), state], 1)
            enter, forget, leave = (gate(joined).sigmoid() for gate in middle[:3])
            memory = forget * memory + enter * middle[3](joined).tanh()
            x = state = leave * memory.tanh()
            for one, two in zip(middle[4::2], middle[5::2], strict=True):
                x = (x + two(one(x).relu()).relu()).relu()
            estimate = rainy + last(x)
        return estimate


def best(call: Callable[[], object], repeats: int) -> float:
    return min(timeit.repeat(call, number=1, repeat=repeats))


def command(*arguments: object) -> tuple[float, float]:
    """Seconds and peak megabytes, from a cold start."""
    plain = {name: value for name, value in os.environ.items() if name not in KEEP_MEMORY}
    start = timeit.default_timer()
    peak = subprocess.check_output(
        [sys.executable, "-c", PEAK, sys.executable, *map(str, arguments)], env=plain
    )
    return timeit.default_timer() - start, int(peak) / 1000


def library(pictures: dict[str, Pixels]) -> None:
    with torch.inference_mode():
        prenet = best(partial(PReNetCost(), torch.rand(1, 3, 320, 480)), 4) / (320 * 480)
        siglip = best(
            partial(SiglipVisionModel(SiglipVisionConfig()).eval(), torch.rand(1, 3, 224, 224)), 6
        )
    print("| picture | restore, ms | x PReNet | estimate, ms | x SigLIP | render, ms |")
    print("|---" * 6 + "|")
    for name, picture in pictures.items():
        repeats = 2 if picture.size > 1e7 else 10
        calls = (wg.restore, wg.estimate, partial(wg.render, weather=WEATHER))
        restore, estimate, render = (best(partial(call, picture), repeats) for call in calls)
        gain = prenet * picture[..., 0].size / restore
        print(
            f"| {name} | {1000 * restore:.0f} | {gain:.0f} | {1000 * estimate:.1f} "
            f"| {siglip / estimate:.0f} | {1000 * render:.0f} |"
        )


def commands(pictures: dict[str, Pixels], root: Path) -> None:
    inputs = {name: root / f"{name}.jpg" for name in pictures}
    for name, path in inputs.items():
        Image.fromarray(pictures[name]).save(path, quality=92)
    folder = inputs[f"{FOLDER_SIZE} of 0.15 MP"] = root / "folder"
    folder.mkdir()
    for number in range(FOLDER_SIZE):
        (folder / f"{number}.jpg").write_bytes(inputs["0.15 MP"].read_bytes())

    floor = min(command("-c", "import numpy, PIL.Image, onnxruntime")[0] for _ in range(3))
    print(f"\nImporting numpy, Pillow and ONNX Runtime takes {floor:.2f} s.\n")
    print("| JPEG | restore | estimate | render |\n" + "|---" * 4 + "|")
    out = ("-o", root / "out", "--overwrite")
    verbs = {"restore": out, "estimate": ("--json",), "render": (*out, "--weather", "rain=0.6")}
    for name, path in inputs.items():
        costs = [command("-m", "weatherglass", verb, path, *rest) for verb, rest in verbs.items()]
        print(f"| {name} |", *(f"{seconds:.1f} s, {peak:.0f} MB |" for seconds, peak in costs))


if __name__ == "__main__":
    if not all(name in os.environ for name in KEEP_MEMORY):
        sys.exit(subprocess.call([sys.executable, __file__], env=os.environ | KEEP_MEMORY))
    scene = np.asarray(data.coffee())
    rainy = {name: wg.render(resize(scene, *size), WEATHER, 1) for name, size in SIZES.items()}
    library(rainy)
    with tempfile.TemporaryDirectory() as scratch:
        commands(rainy, Path(scratch))
