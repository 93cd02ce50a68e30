"""File extensions, with the name that Pillow or FFmpeg has for each one's format."""

from collections.abc import Mapping
from pathlib import PurePath

from weatherglass.errors import unknown_name
from weatherglass.media.opening import FORMATS
from weatherglass.media.places import Remote

SUFFIXES = {
    **dict.fromkeys((".jpg", ".jpe", ".jfif", ".mpo"), "JPEG"),
    **dict.fromkeys((".heic", ".hif"), "HEIF"),
    **dict.fromkeys((".ppm", ".pgm", ".pnm"), "PPM"),
    ".tif": "TIFF",
    **{f".{name.lower()}": name for name in FORMATS},
}
VIDEO_SUFFIXES = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".webm": "webm"}
MEDIA = SUFFIXES | VIDEO_SUFFIXES


def format_of(suffix: str, known: Mapping[str, str] = SUFFIXES) -> str:
    """Of `.jpg`, `JPG` and so on."""
    name = suffix.lower().lstrip(".")
    if f".{name}" not in known:
        raise unknown_name("format", name, sorted(other[1:] for other in known))
    return known[f".{name}"]


def is_video(path: PurePath | Remote) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES
