"""Cameras and a broker on loopback, which can be stopped and started again on the same port."""

import base64
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest
from skimage import data

import weatherglass as wg


@pytest.fixture(scope="session")
def views():
    dry = data.rocket()[:426]
    return {"dry": dry, "snow": wg.render(dry, {"snow": 0.9}, seed=1)}


class HttpCamera:
    """/snapshot and /stream, for the user `admin` with the password `s3/cret`."""

    def __init__(self, port, view):
        self.port, self.view, self.noise = port, view, 3
        self.start()

    def jpeg(self):
        grain = np.random.default_rng().integers(
            self.noise + 1, size=self.view.shape, dtype=np.uint8
        )
        return cv2.imencode(".jpg", cv2.add(self.view, grain)[..., ::-1])[1].tobytes()

    def start(self):
        camera, stopped = self, threading.Event()

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                if (
                    self.headers["Authorization"]
                    != f"Basic {base64.b64encode(b'admin:s3/cret').decode()}"
                ):
                    return self.answer(401, {"WWW-Authenticate": 'Basic realm="camera"'})
                if self.path.startswith("/snapshot"):
                    self.answer(200, {"Content-Type": "image/jpeg"})
                    return self.wfile.write(camera.jpeg())
                self.answer(200, {"Content-Type": "multipart/x-mixed-replace; boundary=next"})
                with suppress(OSError):
                    while not stopped.wait(0.05):
                        picture = camera.jpeg()
                        head = (
                            f"--next\r\nContent-Type: image/jpeg\r\nContent-Length: {len(picture)}"
                        )
                        self.wfile.write(f"{head}\r\n\r\n".encode() + picture + b"\r\n")

            def answer(self, status, headers):
                self.send_response_only(status)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()

        self.server, self.stopped = ThreadingHTTPServer(("127.0.0.1", self.port), Handler), stopped
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self.stopped.set()
        self.server.shutdown()
        self.server.server_close()


@pytest.fixture
def camera(free_port, views):
    camera = HttpCamera(free_port(), views["dry"])
    yield camera
    camera.stop()


@pytest.fixture
def program(tmp_path, wait_for_port):
    """Start a server, or skip the test where it is not installed."""
    started = []

    def start(name, port, *arguments):
        path = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
        if not path:
            pytest.skip(f"{name} is not installed")
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        started.append(subprocess.Popen([path, *map(str, arguments)], cwd=tmp_path, **quiet))
        if port:
            wait_for_port(port)
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


class Watch:
    """The command, running, with all that it has printed."""

    def __init__(self, log, arguments, environment):
        call = [sys.executable, "-m", "weatherglass", "watch", "--every=0.15", *map(str, arguments)]
        self.log, self.read = log, 0
        with log.open("w") as file:
            self.process = subprocess.Popen(
                call, stdout=file, stderr=file, env=os.environ | environment
            )

    @property
    def events(self):
        lines = self.log.read_text().split("\n")[:-1]
        return [json.loads(line) for line in lines if line.startswith("{")]

    def expect(self, status, condition=None, source=None):
        """The next such event."""
        deadline = time.monotonic() + 40
        while time.monotonic() < deadline:
            for event in self.events[self.read :]:
                self.read += 1
                is_meant = event["status"] == status and source in (None, event["source"])
                if is_meant and condition in (None, *event["present"]):
                    return event
            time.sleep(0.05)
        pytest.fail(f"no {status} {condition} in {self.log.read_text()}")


@pytest.fixture
def watch(tmp_path):
    running = []

    def start(*arguments, **environment):
        running.append(Watch(tmp_path / f"{len(running)}.log", arguments, environment))
        return running[-1]

    yield start
    for one in running:
        one.process.kill()
        one.process.wait()
