"""Finding pictures, opening them, and writing whole files or none."""

import os
import secrets
import shutil
import tempfile
import zlib
from collections.abc import Container, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TypeVar

from weatherglass.errors import PictureError, WeatherglassError
from weatherglass.media.places import Place, Remote, within
from weatherglass.media.suffixes import SUFFIXES

DRAFT_SUFFIX = ".weatherglass-part"
IS_AN_INPUT = "is an input, and inputs are never overwritten"

BLOCK_BYTES = 2**24  # of one request to a bucket; a larger object waits in a temporary file

Folder = TypeVar("Folder", bound=Place)


def pictures_in(
    folder: Folder, passing_over: Place | None = None, suffixes: Container[str] = SUFFIXES
) -> Iterator[Folder]:
    """Picture files at any depth, in name order. Hidden files and folders are left out.

    Last come the folders that cannot be listed, so that they fail by name and are not missed.
    """
    finder = _objects_in if isinstance(folder, Remote) else _files_in
    return finder(folder, passing_over, suffixes)  # type: ignore[arg-type, return-value]


def _objects_in(
    folder: Remote, passing_over: Place | None, suffixes: Container[str]
) -> Iterator[Remote]:
    inner = isinstance(passing_over, Remote) and folder.key in passing_over.key.parents
    left_out = (f"{passing_over}/",) * inner
    for file in folder.files():
        hidden = any(part.startswith(".") for part in within(file, folder).parts)
        if file.suffix.lower() in suffixes and not hidden and not str(file).startswith(left_out):
            yield file


def _files_in(folder: Path, passing_over: Place | None, suffixes: Container[str]) -> Iterator[Path]:
    closed: list[OSError] = []
    seen = {passing_over.resolve()} if passing_over else set()
    for parent, folders, files in os.walk(folder, onerror=closed.append, followlinks=True):
        here = Path(parent)
        if here != folder and here.resolve() in seen:
            folders.clear()
            continue
        seen.add(here.resolve())
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(files):
            if not name.startswith(".") and Path(name).suffix.lower() in suffixes:
                yield here / name
    yield from (Path(error.filename) for error in closed if isinstance(error, PermissionError))


def spare(out: Place, inputs: Iterable[Place]) -> None:
    """Refuse a file's name that is a folder's or an input's."""
    if out.is_dir():
        raise WeatherglassError(f"{out} is a folder: give a file's name")
    if out.exists() and identity(out) in map(identity, inputs):
        raise WeatherglassError(f"{out} {IS_AN_INPUT}")


def identity(path: Place) -> object:
    """The same for every name and link of one file. None where there is no file."""
    if isinstance(path, Remote):
        return path
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


@contextmanager
def opened(path: Place) -> Iterator[IO[bytes]]:
    """An input, for reading."""
    with ExitStack() as stack:
        file: IO[bytes]
        try:
            if isinstance(path, Remote):
                file = stack.enter_context(tempfile.SpooledTemporaryFile(BLOCK_BYTES))
                with path.store.open_input_file(str(path.key)) as stored:
                    shutil.copyfileobj(stored, file, BLOCK_BYTES)
                file.seek(0)
            elif path.exists() and not path.is_file():  # a pipe would never answer
                raise PictureError("not a file that can be read")
            else:
                file = stack.enter_context(path.open("rb"))
        except FileNotFoundError as error:
            raise PictureError("no such file") from error
        except OSError as error:
            raise PictureError(error.strerror or error) from error
        yield file


@contextmanager
def drafting(path: Place) -> Iterator[Path]:
    """Where to write, so that `path` appears complete or not at all, even after a kill."""
    if isinstance(path, Remote):
        with tempfile.TemporaryDirectory() as folder:
            yield (draft := Path(folder, "draft"))
            with draft.open("rb") as file, _uploading(path) as stored:
                shutil.copyfileobj(file, stored, BLOCK_BYTES)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{_draft_prefix(path)}{secrets.token_hex(8)}{DRAFT_SUFFIX}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Place, data: bytes) -> None:
    if isinstance(path, Remote):
        with _uploading(path) as stored:
            stored.write(data)
    else:
        with drafting(path) as draft:
            draft.write_bytes(data)


def _uploading(path: Remote) -> IO[bytes]:
    """The object appears when this is closed."""
    return path.store.open_output_stream(str(path.key), compression=None)


def sweep_drafts(paths: Iterable[Place]) -> None:
    """Remove the hidden drafts of these files that a killed process left."""
    prefixes: dict[Path, set[str]] = {}
    for path in paths:
        if isinstance(path, Path):
            prefixes.setdefault(path.parent, set()).add(_draft_prefix(path))
    for folder, ours in prefixes.items():
        for draft in folder.glob(f".*{DRAFT_SUFFIX}"):
            if f"{draft.name.partition('-')[0]}-" in ours:
                draft.unlink(missing_ok=True)


def _draft_prefix(path: Path) -> str:
    return f".{zlib.crc32(os.fsencode(path.name)):08x}-"
