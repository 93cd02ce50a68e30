"""Working through many inputs: in order, two at a time, and on past any that fail."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import ContextVar
from typing import TypeVar

from weatherglass.cli.common import progress_bar
from weatherglass.errors import PictureError, WeatherglassError

IN_FLIGHT = 2  # one is decoded or encoded while the other is in the network

Item = TypeVar("Item")
Result = TypeVar("Result")

_listener = ContextVar[Callable[[float], None]]("listener")


def report_progress(share: float) -> None:
    """For long work within `each`. It moves the bar, and raises once the batch is abandoned."""
    _listener.get()(share)


def each(
    work: Callable[[Item], Result], items: Sequence[Item], activity: str, slow: bool = False
) -> Iterator[tuple[Item, Result | PictureError]]:
    """Results in input order. One picture's failure is its result, and the rest go on."""
    if not items:
        raise WeatherglassError("found no pictures")
    abandoned, done = threading.Event(), 0

    def attempt(number: int) -> Result | PictureError:
        def listen(share: float) -> None:
            if abandoned.is_set():
                raise CancelledError
            if bar and number == done:
                bar.update(row, completed=done + share)

        _listener.set(listen)
        try:
            return work(items[number])
        except PictureError as error:
            return error
        except OSError as error:
            return PictureError(f"cannot write the result: {error.strerror or error}")
        except MemoryError:
            return PictureError("too large for this machine's memory")

    with ThreadPoolExecutor(IN_FLIGHT) as pool, ExitStack() as stack:
        stack.callback(abandoned.set)
        bar = stack.enter_context(progress_bar()) if slow or len(items) > 1 else None
        if bar:
            row = bar.add_task(activity, total=len(items))
        pending = deque[Future[Result | PictureError]]()
        for done, item in enumerate(items):
            coming = range(done + len(pending), min(done + IN_FLIGHT + 1, len(items)))
            pending.extend(pool.submit(attempt, number) for number in coming)
            yield item, pending.popleft().result()
            if bar:
                bar.update(row, completed=done + 1)
