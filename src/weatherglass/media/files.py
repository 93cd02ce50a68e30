"""Finding inputs, choosing where their results go, and writing whole files or none."""

import os
import secrets
import zlib
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from weatherglass.errors import PictureError, WeatherglassError
from weatherglass.media.suffixes import MEDIA, SUFFIXES, VIDEO_SUFFIXES, format_of, is_video

DRAFT_SUFFIX = ".weatherglass-part"
IS_AN_INPUT = "is an input, and inputs are never overwritten"


@dataclass(frozen=True, slots=True)
class Job:
    source: Path
    output: Path
    convert: bool  # whether the output's extension chooses the format
    refusal: str | None = None  # why the output must not be written


def pictures_in(
    folder: Path, passing_over: Path | None = None, suffixes: Container[str] = SUFFIXES
) -> Iterator[Path]:
    """Picture files at any depth, in name order. Hidden files and folders are left out.

    Last come the folders that cannot be listed, so that they fail by name and are not missed.
    """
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


def find_inputs(paths: Sequence[Path], passing_over: Path | None = None) -> dict[Path, Path]:
    """Each input, with its place in the tree that the outputs mirror.

    A path that is no folder counts as an input whether it exists or not, and fails in its turn.
    """
    found: dict[Path, Path] = {}
    for path in paths:
        if path.is_dir():
            top = Path(path.resolve().name if len(paths) > 1 else "")
            for file in pictures_in(path, passing_over, MEDIA):
                found.setdefault(file, top / file.relative_to(path))
        else:
            found.setdefault(path, Path(path.name))
    return found


def plan_outputs(
    paths: Sequence[Path], out: Path, format: str | None = None, also_read: Iterable[Path] = ()
) -> list[Job]:
    """Pair each input with its output. No output is an input, and no two are the same."""
    suffix = f".{format.lower().lstrip('.')}" if format else None
    if suffix:
        format_of(suffix, MEDIA)
    inputs = find_inputs(paths, passing_over=out)
    one_file = len(paths) == 1 and not paths[0].is_dir()
    if one_file and out.suffix.lower() in MEDIA and not out.is_dir():
        if suffix and format_of(suffix, MEDIA) != format_of(out.suffix, MEDIA):
            raise WeatherglassError(f"--format {format} does not match the name {out}")
        if is_video(out) != is_video(paths[0]):
            raise WeatherglassError(f"one of {paths[0]} and {out} is a video, and one is not")
        outputs = [out]
    elif out.exists() and not out.is_dir():
        raise WeatherglassError(f"{out} is a file, and the results need a folder")
    else:
        places = list(inputs.values())
        outputs = [out / place for place in (_converted(places, suffix) if suffix else places)]

    originals = {_identity(source) for source in (*inputs, *also_read)} - {None}
    # Folded, as macOS and Windows take names that differ only in case for one file.
    owners: dict[str, Path] = {}
    jobs = []
    for source, output in zip(inputs, outputs, strict=True):
        owner = owners.setdefault(str(output).casefold(), source) if source.exists() else source
        refusal = None
        if _identity(output) in originals:
            refusal = f"{output} {IS_AN_INPUT}"
        elif owner != source:
            refusal = f"{output} is already the output of {owner}"
        jobs.append(Job(source, output, bool(suffix) or output.suffix != source.suffix, refusal))
    return jobs


def _converted(places: list[Path], suffix: str) -> Iterator[Path]:
    """A picture's suffix leaves videos as they are, and a video's pictures.

    Where `a.jpg` and `a.png` would both become `a.png`, the first becomes `a.jpg.png`.
    """

    def changes(place: Path) -> bool:
        return is_video(place) == (suffix in VIDEO_SUFFIXES) and bool(place.name)

    stems = Counter(str(place.with_suffix("")).casefold() for place in filter(changes, places))
    for place in places:
        if not changes(place):
            yield place
        elif stems[str(place.with_suffix("")).casefold()] > 1 and place.suffix != suffix:
            yield place.with_name(place.name + suffix)
        else:
            yield place.with_suffix(suffix)


def spare(out: Path, inputs: Iterable[Path]) -> None:
    """Refuse a file's name that is a folder's or an input's."""
    if out.is_dir():
        raise WeatherglassError(f"{out} is a folder: give a file's name")
    if out.exists() and _identity(out) in map(_identity, inputs):
        raise WeatherglassError(f"{out} {IS_AN_INPUT}")


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for every name and link of one file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """An input, for reading."""
    try:
        if path.exists() and not path.is_file():  # a pipe would never answer
            raise PictureError("not a file that can be read")
        file = path.open("rb")
    except FileNotFoundError as error:
        raise PictureError("no such file") from error
    except OSError as error:
        raise PictureError(error.strerror) from error
    with file:
        yield file


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Where to write, so that `path` appears complete or not at all, even after a kill."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{_draft_prefix(path)}{secrets.token_hex(8)}{DRAFT_SUFFIX}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, data: bytes) -> None:
    with drafting(path) as draft:
        draft.write_bytes(data)


def sweep_drafts(paths: Iterable[Path]) -> None:
    """Remove the hidden drafts of these files that a killed process left."""
    prefixes: dict[Path, set[str]] = {}
    for path in paths:
        prefixes.setdefault(path.parent, set()).add(_draft_prefix(path))
    for folder, ours in prefixes.items():
        for draft in folder.glob(f".*{DRAFT_SUFFIX}"):
            if f"{draft.name.partition('-')[0]}-" in ours:
                draft.unlink(missing_ok=True)


def _draft_prefix(path: Path) -> str:
    return f".{zlib.crc32(os.fsencode(path.name)):08x}-"
