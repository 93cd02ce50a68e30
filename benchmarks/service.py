"""What HTTP adds to a restore, and the service under a crowd, on loopback.

python benchmarks/service.py
"""

import io
import random
import re
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
from measuring import SCENE, USERS_ENVIRONMENT, best, mirrored_out, row, table
from PIL import Image

import weatherglass as wg
from weatherglass.media.encoding import encode
from weatherglass.media.pictures import read

CLIENTS, SECONDS = 32, 60
RAINY = wg.render(SCENE, {"rain": 0.6}, seed=1)


def jpeg(height: int, width: int) -> bytes:
    return encode(read(mirrored_out(RAINY, height, width)), "JPEG")


def overhead(client: httpx.Client) -> None:
    photo, restorer = jpeg(1224, 1632), wg.Restorer.load()
    pixels = read(photo).rgb
    calls = {
        "library, array to array": lambda: restorer(pixels),
        "library, JPEG to JPEG": lambda: encode(
            restorer.restore_picture(read(photo)).picture, "JPEG"
        ),
        "HTTP": lambda: client.post("/api/restore", files={"image": photo}).raise_for_status(),
    }
    rounds = [[best(call, 1) for call in calls.values()] for _ in range(5)]
    times = [min(column) for column in zip(*rounds, strict=True)]
    table("a 2 MP restore", "ms", "ratio")
    for name, seconds in zip(calls, times, strict=True):
        row(name, round(1000 * seconds), f"{seconds / times[0]:.2f}")


def crowd(client: httpx.Client, server: int) -> None:
    """Each client's pictures have a width of their own, which its answers must have too."""

    def visit(number: int) -> Counter[str]:
        uploads = {200 + number: jpeg(150, 200 + number), 1600 + number: jpeg(1200, 1600 + number)}
        uploads[0] = uploads[200 + number][:900]
        rng, tally, end = random.Random(number), Counter[str](), time.monotonic() + SECONDS
        while time.monotonic() < end:
            (width,) = rng.choices(list(uploads), (7, 1, 2))
            verb = rng.choice(["estimate", "restore", "render?weather=snow=0.5"])
            answer = client.post(f"/api/{verb}", files={"image": (str(width), uploads[width])})
            tally[f"status {answer.status_code}"] += 1
            if answer.is_success and verb == "estimate":
                tally["another's result"] += answer.json()["path"] != str(width)
            elif answer.is_success:
                tally["another's result"] += Image.open(io.BytesIO(answer.content)).width != width
        return tally

    def peak() -> int:
        status = Path(f"/proc/{server}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 // 10**6

    with ThreadPoolExecutor(CLIENTS) as pool:
        tallies, health = pool.map(visit, range(CLIENTS)), []
        for _ in range(SECONDS // 2):
            time.sleep(1)
            health.append(best(lambda: client.get("/healthz").raise_for_status(), 1))
        halfway, total = peak(), Counter[str]()
        for tally in tallies:
            total.update(tally)
    table(f"{CLIENTS} clients for {SECONDS} s", "")
    for name, count in sorted(total.items()):
        row(name, count)
    row("slowest /healthz, ms", round(1000 * max(health)))
    row("peak MB, halfway and at the end", f"{halfway}, {peak()}")


if __name__ == "__main__":
    call = [sys.executable, "-m", "weatherglass", "serve", "--port=0"]
    with subprocess.Popen(
        call, stderr=subprocess.PIPE, text=True, env=USERS_ENVIRONMENT
    ) as process:
        try:
            (url,) = re.findall(r"http://\S+", process.stderr.readline())
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as session:
                overhead(session)
                crowd(session, process.pid)
        finally:
            process.kill()
