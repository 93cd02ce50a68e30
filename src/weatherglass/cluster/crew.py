"""Working through many inputs on threads: in order, and on past any that fail."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, Self, TypeVar

import cv2

from weatherglass.errors import PictureError
from weatherglass.inference.model_file import Device, uses_cuda
from weatherglass.media.ahead import in_order

LEAST_AT_ONCE = 2  # one is decoded or encoded while the other is in the network
MOST_AT_ONCE = 4  # large photos, which may take a gigabyte each
FEEDING_A_GPU = 4  # times as many at once
QUEUED = 8  # for each in hand, so that one slow input does not hold up the rest

Item = TypeVar("Item")
Result = TypeVar("Result")
Loaded = TypeVar("Loaded")
Listener = Callable[[int, float], None]  # told an item's number, and the share of it that is done

_listener = ContextVar[Callable[[float], None]]("listener")


def report_progress(share: float) -> None:
    """For long work within `Crew.outcomes`. It raises once the batch is abandoned."""
    _listener.get()(share)


@dataclass(frozen=True)
class Shared(Generic[Loaded]):
    """A model that a crew's work may hold. Sent to another process, it is loaded afresh there."""

    here: Loaded
    load: Callable[[], Loaded]

    @classmethod
    def of(cls, load: Callable[[], Loaded]) -> Self:
        return cls(load(), load)

    def __reduce__(self) -> tuple[Any, ...]:
        return Shared.of, (self.load,)


@dataclass(frozen=True)
class Crew:
    at_once: int = LEAST_AT_ONCE
    device: Device = "auto"
    threads: int | None = None  # that one run of a model may use

    @classmethod
    def fitting(
        cls, count: int, device: Device, threads: int | None, most: int = MOST_AT_ONCE
    ) -> Self:
        """For that many inputs. Cores work better on a picture each than all on one picture."""
        cores = threads or cv2.getNumberOfCPUs()
        if uses_cuda(device):
            return cls(min(FEEDING_A_GPU * cores, 2 * most), device, threads)
        if threads == 1:
            return cls(1, device, threads)
        if count < QUEUED * (at_once := min(cores, most)):
            return cls(LEAST_AT_ONCE, device, threads)
        return cls(at_once, device, cores - at_once + 1)  # each caller works too

    def load(self, load: Callable[..., Loaded], model: str) -> Shared[Loaded]:
        """`load` is such as `Estimator.load`."""
        return Shared.of(partial(load, model, self.device, self.threads))

    def outcomes(
        self,
        work: Callable[[Item], Result],
        items: Sequence[Item],
        listen: Listener | None = None,
    ) -> Iterator[Result | PictureError]:
        """One for each item, in their order. A picture's failure is its outcome."""
        abandoned = threading.Event()

        def hear(number: int, share: float) -> None:
            if abandoned.is_set():
                raise CancelledError
            if listen:
                listen(number, share)

        def attempt(number: int) -> Result | PictureError:
            _listener.set(partial(hear, number))
            try:
                return work(items[number])
            except PictureError as error:
                return PictureError(*error.args)  # without its traceback, which holds pixels
            except OSError as error:
                return PictureError(f"cannot write the result: {error.strerror or error}")
            except MemoryError:
                return PictureError("too large for this machine's memory")

        if self.threads:
            cv2.setNumThreads(self.threads)
        pool = ThreadPoolExecutor(self.at_once)
        try:
            yield from in_order(pool, attempt, range(len(items)), QUEUED * self.at_once)
        finally:
            abandoned.set()
            pool.shutdown(cancel_futures=True)
