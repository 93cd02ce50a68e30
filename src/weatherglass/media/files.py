"""Finding inputs, choosing where their results go, and writing whole files or none."""

import os
import secrets
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from weatherglass.errors import WeatherglassError
from weatherglass.media.encoding import SUFFIXES, format_of

DRAFT_SUFFIX = ".weatherglass-part"
IS_AN_INPUT = "is an input, and inputs are never overwritten"


@dataclass(frozen=True, slots=True)
class Job:
    source: Path
    output: Path
    convert: bool  # whether the output's extension chooses the format
    refusal: str | None = None  # why the output must not be written


def pictures_in(folder: Path, passing_over: Path | None = None) -> Iterator[Path]:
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
            if not name.startswith(".") and Path(name).suffix.lower() in SUFFIXES:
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
            for file in pictures_in(path, passing_over):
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
        format_of(suffix)
    inputs = find_inputs(paths, passing_over=out)
    one_file = len(paths) == 1 and not paths[0].is_dir()
    if one_file and out.suffix.lower() in SUFFIXES and not out.is_dir():
        if suffix and format_of(suffix) != format_of(out.suffix):
            raise WeatherglassError(f"--format {format} does not match the name {out}")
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
    """Where `a.jpg` and `a.png` would both become `a.png`, the first becomes `a.jpg.png`."""
    stems = Counter(str(place.with_suffix("")).casefold() for place in places)
    for place in places:
        if stems[str(place.with_suffix("")).casefold()] > 1 and place.suffix != suffix:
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


def write_whole(path: Path, data: bytes) -> None:
    """The file appears complete or not at all, even if the process is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{_draft_prefix(path)}{secrets.token_hex(8)}{DRAFT_SUFFIX}")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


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
