"""Finding a command's inputs, and choosing where their results go."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from weatherglass.errors import WeatherglassError
from weatherglass.media.files import IS_AN_INPUT, identity, pictures_in
from weatherglass.media.places import Place, existing, within
from weatherglass.media.suffixes import MEDIA, VIDEO_SUFFIXES, format_of, is_video

MOST_INPUTS = 10_000_000  # of one command, which holds all of their names


@dataclass(frozen=True, slots=True)
class Job:
    source: Place
    output: Place
    convert: bool  # whether the output's extension chooses the format
    refusal: str | None = None  # why the output must not be written
    done: bool = False  # the output is there already


def find_inputs(paths: Sequence[Place], passing_over: Place | None = None) -> dict[Place, PurePath]:
    """Each input, with its place in the tree that the outputs mirror.

    A path that is no folder counts as an input whether it exists or not, and fails in its turn.
    """
    found: dict[Place, PurePath] = {}
    for path in paths:
        if path.is_dir():
            top = PurePath(path.resolve().name if len(paths) > 1 else "")
            for file in pictures_in(path, passing_over, MEDIA):
                found.setdefault(file, top / within(file, path))
                if len(found) > MOST_INPUTS:
                    raise WeatherglassError(f"over {MOST_INPUTS:,} inputs: give a part at a time")
        else:
            found.setdefault(path, PurePath(path.name))
    if not found:
        raise WeatherglassError("found no pictures")
    return found


def plan_outputs(
    paths: Sequence[Place],
    out: Place,
    format: str | None = None,
    also_read: Iterable[Place] = (),
    companion: str = "",
) -> list[Job]:
    """Pair each input with its output. No output is an input, and no two are the same.

    `companion` is the suffix of a second file that is written beside each output.
    """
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

    originals = {identity(source) for source in (*inputs, *also_read)} - {None}
    written = existing(outputs, out)
    # Folded, as macOS and Windows take names that differ only in case for one file.
    owners: dict[str, Place] = {}
    jobs = []
    for source, output in zip(inputs, outputs, strict=True):
        owner = owners.setdefault(str(output).casefold(), source) if source.exists() else source
        refusal = f"{output} is already the output of {owner}" if owner != source else None
        for file in (output.with_suffix(companion), output) if companion else (output,):
            if identity(file) in originals:
                refusal = f"{file} {IS_AN_INPUT}"
        convert = bool(suffix) or output.suffix != source.suffix
        done = not refusal and output in written and source.is_file()
        jobs.append(Job(source, output, convert, refusal, done))
    return jobs


def _converted(places: list[PurePath], suffix: str) -> Iterator[PurePath]:
    """A picture's suffix leaves videos as they are, and a video's pictures.

    Where `a.jpg` and `a.png` would both become `a.png`, the first becomes `a.jpg.png`.
    """

    def changes(place: PurePath) -> bool:
        return is_video(place) == (suffix in VIDEO_SUFFIXES) and bool(place.name)

    stems = Counter(str(place.with_suffix("")).casefold() for place in filter(changes, places))
    for place in places:
        if not changes(place):
            yield place
        elif stems[str(place.with_suffix("")).casefold()] > 1 and place.suffix != suffix:
            yield place.with_name(place.name + suffix)
        else:
            yield place.with_suffix(suffix)
