import socket
import sys
import time
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image
from skimage import data

from weatherglass.cli import main

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def scene():
    """A clean photo that no model was trained on."""
    pixels = data.coffee()
    pixels.flags.writeable = False
    return pixels


@pytest.fixture(scope="session")
def psnr():
    return lambda a, b: 10 * np.log10(255**2 / np.mean((np.asarray(a, float) - b) ** 2))


@pytest.fixture
def save(tmp_path):
    def write(name, pixels, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path, **options)
        return path

    return write


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def run(monkeypatch, capsys):
    """Call the command line in this process."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["weatherglass", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Outcome(stop.value.code, *capsys.readouterr())

    return call


@pytest.fixture(scope="session")
def free_port():
    def find():
        with socket.create_server(("127.0.0.1", 0)) as probe:
            return probe.getsockname()[1]

    return find


@pytest.fixture(scope="session")
def until():
    def wait(is_so):
        deadline = time.monotonic() + 40
        while not is_so():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.05)

    return wait


@pytest.fixture(scope="session")
def wait_for_port(until):
    def is_open(port):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    return lambda port: until(lambda: is_open(port))
