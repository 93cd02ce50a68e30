"""Joining a Ray cluster, or starting one that only this command can reach."""

import os
import secrets
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from weatherglass.errors import WeatherglassError, needs_extra

# Ray reads these as it is imported, and its processes inherit them.
QUIET = {"RAY_USAGE_STATS_ENABLED": "0"}
PRIVATE = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_AUTH_MODE": "token"}  # on any system
# With reporting off, a new cluster still asks the clouds' metadata services where it is. A proxy
# with no host makes those requests fail before they are sent.
NO_REQUESTS = {"http_proxy": "http://", "no_proxy": "localhost,127.0.0.1"}


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """The `ray` module, ready for use."""
    os.environ.update(QUIET)
    if not address:
        os.environ.update(PRIVATE, RAY_AUTH_TOKEN=secrets.token_hex(32))
    with needs_extra("ray"):
        import ray
        import ray.data
        import setproctitle

    setproctitle.setproctitle("weatherglass")  # Ray records the command line, URLs and all
    options = {} if address else {"include_dashboard": False}
    try:
        with (
            patch.dict(os.environ, {} if address else NO_REQUESTS),
            warnings.catch_warnings(action="ignore"),
        ):
            ray.init(address or "local", logging_level="ERROR", log_to_driver=False, **options)
    except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise WeatherglassError(
            f"cannot reach Ray: {str(error).strip().splitlines()[0]}"
        ) from error
    try:
        yield ray
    finally:
        ray.shutdown()
