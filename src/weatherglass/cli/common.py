"""Options, messages and the batch loop that the commands share."""

import json
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, TypeVar

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from weatherglass.errors import PictureError, WeatherglassError
from weatherglass.inference.model_file import Device

INPUT_FAILED, WRONG_CALL = 1, 2
IN_FLIGHT = 2  # pictures at once: one is decoded or encoded while the other is in the network

Paths = Annotated[
    list[Path],
    typer.Argument(metavar="PATH...", help="Pictures, or folders of them.", readable=False),
]
ModelOption = Annotated[str, typer.Option("--model", help="A shipped model's name, or a file.")]
DeviceOption = Annotated[Device, typer.Option(help="Where to compute.")]
Threads = Annotated[int | None, typer.Option(min=1, help="CPU threads. Default: one a core.")]
RemoveOption = Annotated[str, typer.Option("--remove", help="auto, or any of rain,snow,fog.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace existing outputs.")]

Item = TypeVar("Item")
Result = TypeVar("Result")

messages = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def printable(text: object) -> str:
    """With control characters escaped, so that a file's name cannot drive the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def tell(message: str) -> None:
    messages.print(printable(message))


def complain(message: str) -> None:
    messages.print(printable(f"error: {message}"), style="red")


class Failures:
    """Names each input that fails, and sets the exit status."""

    def __init__(self, as_json: bool = False) -> None:
        self.as_json, self.count = as_json, 0

    def add(self, path: Path, error: PictureError) -> None:
        self.count += 1
        complain(f"{path}: {error}")
        if self.as_json:
            print(json.dumps({"path": str(path), "error": str(error)}), flush=True)

    def exit(self) -> None:
        if self.count:
            raise typer.Exit(INPUT_FAILED)


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise WeatherglassError(
            f'{error.name} is not installed: run pip install "weatherglass[{extra}]"'
        ) from error


def progress_bar(shown: bool = True, counted: bool = True) -> Progress:
    return Progress(
        *Progress.get_default_columns(),
        *([MofNCompleteColumn()] if counted else []),
        console=messages,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not (shown and messages.is_terminal),
    )


def each(
    work: Callable[[Item], Result], items: Sequence[Item], activity: str
) -> Iterator[tuple[Item, Result | PictureError]]:
    """Results in input order. One picture's failure is its result, and the rest go on."""
    if not items:
        raise WeatherglassError("found no pictures")

    def attempt(item: Item) -> Result | PictureError:
        try:
            return work(item)
        except PictureError as error:
            return error
        except OSError as error:
            return PictureError(f"cannot write the result: {error.strerror or error}")
        except MemoryError:
            return PictureError("too large for this machine's memory")

    pending: deque[Future[Result | PictureError]] = deque()
    with ThreadPoolExecutor(IN_FLIGHT) as pool, progress_bar(len(items) > 1) as bar:
        pending.extend(pool.submit(attempt, item) for item in items[:IN_FLIGHT])
        for number, item in enumerate(bar.track(items, description=activity)):
            ahead = items[number + IN_FLIGHT : number + IN_FLIGHT + 1]
            pending.extend(pool.submit(attempt, later) for later in ahead)
            yield item, pending.popleft().result()
