"""Restoring video, and watching many cameras.

python benchmarks/clips.py
"""

import tempfile
import threading
import time
from pathlib import Path

import av
from measuring import SCENE, command, keep_memory, mirrored_out, prenet_seconds_a_pixel, row, table
from PIL import Image

import weatherglass as wg
from weatherglass.watch.addresses import Camera
from weatherglass.watch.watcher import changes

HEIGHT, WIDTH, LENGTHS = 480, 640, (25, 250)
CAMERAS, EVERY_S, WATCHED_S = 20, 5, 20


def rainy_clip(count: int, root: Path) -> Path:
    scene = mirrored_out(SCENE, HEIGHT, WIDTH + 2 * count)
    with av.open(root / "dry.mp4", "w") as file:
        video = file.add_stream("libx264", 25, {"preset": "ultrafast"}, width=WIDTH, height=HEIGHT)
        for number in range(count):
            rgb = scene[:, 2 * number :][:, :WIDTH].copy()
            file.mux(video.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        file.mux(video.encode())
    wg.render_video(root / "dry.mp4", root / "rainy.mp4", {"rain": 0.6}, seed=1)
    return root / "rainy.mp4"


def restoring(root: Path) -> None:
    prenet = prenet_seconds_a_pixel() * HEIGHT * WIDTH
    table(f"frames of {WIDTH}x{HEIGHT}", "frames a second", "x PReNet", "peak MB")
    for count in LENGTHS:
        call = ("restore", rainy_clip(count, root), "-o", root / f"{count}.mp4")
        seconds, peak = command("-m", "weatherglass", *call)
        row(count, f"{count / seconds:.1f}", round(prenet * count / seconds), round(peak))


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
    keep_memory()
    for part in (restoring, watching):
        with tempfile.TemporaryDirectory() as scratch:
            part(Path(scratch))
