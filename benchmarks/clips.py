"""Restoring a long clip, and watching many cameras.

python benchmarks/clips.py
"""

import tempfile
import threading
import time
from pathlib import Path

from inputs import rainy_clip
from measuring import SCENE, command, mirrored_out, row, table
from PIL import Image

import weatherglass as wg
from weatherglass.watch.addresses import Camera
from weatherglass.watch.watcher import changes

LENGTHS = (25, 250)
CAMERAS, EVERY_S, WATCHED_S = 20, 5, 20


def restoring(root: Path) -> None:
    table("frames restored", "a second", "peak MB")
    for count in LENGTHS:
        call = ("restore", rainy_clip(count, root), "-o", root / f"{count}.mp4")
        seconds, peak = command("-m", "weatherglass", *call)
        row(count, f"{count / seconds:.1f}", round(peak))


def watching(root: Path) -> None:
    """Each camera is a folder with one picture, so all of the time is the estimates'."""
    Image.fromarray(mirrored_out(SCENE, 1080, 1920)).save(root / "frame.jpg")
    cameras = [Camera(str(number), root) for number in range(CAMERAS)]
    estimator, stop = wg.Estimator.load(threads=1), threading.Event()
    threading.Timer(WATCHED_S - EVERY_S / 2, stop.set).start()
    start = time.process_time()
    assert len(list(changes(cameras, estimator, EVERY_S, None, stop))) == CAMERAS
    table("cameras at 1080p", "seconds between frames", "share of one core")
    row(CAMERAS, EVERY_S, f"{(time.process_time() - start) / WATCHED_S:.0%}")


if __name__ == "__main__":
    for part in (restoring, watching):
        with tempfile.TemporaryDirectory() as scratch:
            part(Path(scratch))
