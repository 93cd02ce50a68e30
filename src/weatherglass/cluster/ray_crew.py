"""A crew's work, spread over a cluster by Ray Data.

Each worker loads the model once, and takes inputs a chunk at a time. Ray gives a dead worker's
chunk to another. That is safe, as a chunk's outcomes arrive together and its files appear whole.
"""

import logging
import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from weatherglass.cluster.connecting import connected
from weatherglass.cluster.crew import Crew, Item, Listener, Loaded, Result, Shared
from weatherglass.errors import PictureError, WeatherglassError

LONGEST_CHUNK, CHUNKS_A_WORKER = 128, 8
TRIES = 4  # of a chunk whose workers die


class Worker:
    """What it unpickles comes from the command that started it, through Ray."""

    def __init__(self, crew: Crew, work: bytes, folder: str) -> None:
        with suppress(OSError):  # where it is missing, relative paths fail by name
            os.chdir(folder)
        self._crew, self._packed, self._work = crew, work, None

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[bytes]]:
        return {"outcomes": [pickle.dumps(self._attempt(chunk)) for chunk in batch["chunk"]]}

    def _attempt(self, chunk: bytes) -> list[Any] | WeatherglassError:
        try:
            self._work = work = self._work or pickle.loads(self._packed)
            return list(self._crew.outcomes(work, pickle.loads(chunk)))
        except WeatherglassError as error:  # such as a model that cannot be loaded here
            return error


@dataclass(frozen=True)
class RayCrew(Crew):
    """`at_once` and `threads` are each worker's."""

    address: str | None = None

    def load(self, load: Callable[..., Loaded], model: str) -> Shared[Loaded]:
        """This machine only checks the model, and needs no GPU."""
        return Shared(load(model, "cpu", 1), partial(load, model, self.device, self.threads))

    def outcomes(
        self,
        work: Callable[[Item], Result],
        items: Sequence[Item],
        listen: Listener | None = None,
    ) -> Iterator[Result | PictureError]:
        if not items:
            return
        done = 0
        with connected(self.address) as ray:
            try:
                for batch in self._dataset(ray, work, items).iter_batches(batch_size=None):
                    for outcomes in map(pickle.loads, batch["outcomes"]):
                        if isinstance(outcomes, WeatherglassError):
                            raise outcomes
                        yield from outcomes
                        done += len(outcomes)
            except ray.exceptions.RayActorError as error:
                raise OSError(
                    f"Ray's workers keep dying, after {done} of {len(items)} inputs: check their "
                    "memory, and that each has this release. The same command does the rest"
                ) from error

    def _dataset(self, ray: Any, work: Callable[[Item], Result], items: Sequence[Item]) -> Any:
        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order = True
        context.enable_progress_bars = context.print_on_execution_start = False
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)

        needs = {"CPU": self.threads or 1, "GPU": int(self.device == "cuda")}
        owned = ray.cluster_resources()
        if not (workers := int(min(owned.get(kind, 0) // n for kind, n in needs.items() if n))):
            raise WeatherglassError(
                f"a worker needs {needs['CPU']} CPUs and {needs['GPU']} GPUs, which Ray lacks"
            )
        length = min(-(-len(items) // (CHUNKS_A_WORKER * workers)), LONGEST_CHUNK)
        chunks = [
            {"chunk": pickle.dumps(items[start : start + length])}
            for start in range(0, len(items), length)
        ]
        crew = Crew(self.at_once, self.device, self.threads)
        return ray.data.from_items(chunks, override_num_blocks=len(chunks)).map_batches(
            Worker,
            batch_size=None,
            fn_constructor_args=(crew, ray.cloudpickle.dumps(work), str(Path.cwd())),
            compute=ray.data.ActorPoolStrategy(
                min_size=1, max_size=workers, initial_size=min(workers, len(chunks))
            ),
            num_cpus=needs["CPU"],
            num_gpus=needs["GPU"],
            max_task_retries=TRIES - 1,
        )
