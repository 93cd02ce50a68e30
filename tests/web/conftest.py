import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

import weatherglass as wg

TOKEN = "correct-horse-battery"


@contextmanager
def serving(port, wait_for_port, **environment):
    call = [sys.executable, "-m", "weatherglass", "serve", f"--port={port}"]
    with subprocess.Popen(call, env=os.environ | environment) as process:
        try:
            wait_for_port(port)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


@pytest.fixture(scope="session")
def server(free_port, wait_for_port):
    with serving(free_port(), wait_for_port) as url:
        yield url


@pytest.fixture(scope="session")
def locked(free_port, wait_for_port):
    """A server that needs a token, and the token."""
    with serving(free_port(), wait_for_port, WEATHERGLASS_TOKEN=TOKEN) as url:
        yield url, TOKEN


@pytest.fixture(scope="session")
def rainy(scene):
    return wg.render(scene, {"rain": 0.7}, seed=1)
