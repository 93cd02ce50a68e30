"""The service under a crowd, on loopback.

python benchmarks/service.py
"""

import io
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
from measuring import SCENE, best, mirrored_out, row, serving, table
from PIL import Image

import weatherglass as wg
from weatherglass.media.encoding import encode
from weatherglass.media.pictures import read

CLIENTS, SECONDS = 32, 60
RAINY = wg.render(SCENE, {"rain": 0.6}, seed=1)


def jpeg(height: int, width: int) -> bytes:
    return encode(read(mirrored_out(RAINY, height, width)), "JPEG")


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
    with serving() as service:
        crowd(*service)
