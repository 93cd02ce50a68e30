"""Where a file is: at a path, or in an S3 bucket that Arrow's filesystem layer reaches."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath, PurePosixPath
from typing import Any, Self
from urllib.parse import quote, unquote

from weatherglass.errors import WeatherglassError, needs_extra

# A secret may hold any character, so it runs to the last @.
URL = re.compile(
    r"(?P<scheme>\w{2,})://(?:(?P<user>[^/:]*):(?P<secret>.*)@)?(?P<key>[^?]*)(?P<query>.*)", re.S
)
BUCKET = re.compile(r"[\w.-]+(?=/|$)")
LISTED_FROM = 4  # objects, from which one listing stands in for a request about each


@dataclass(frozen=True, slots=True)
class Remote:
    """An object or a prefix, with the few of `Path`'s methods that this project uses."""

    key: PurePosixPath  # the bucket comes first
    store: Any = field(compare=False, repr=False)  # it holds the endpoint and any secret
    listed: bool = field(default=False, compare=False)  # known to be a file

    def __str__(self) -> str:
        return f"s3://{self.key}"

    def __truediv__(self, name: str | PurePath) -> Self:
        return self._at(self.key / PurePath(name).as_posix())

    @property
    def name(self) -> str:
        return self.key.name

    @property
    def suffix(self) -> str:
        return self.key.suffix

    def with_suffix(self, suffix: str) -> Self:
        return self._at(self.key.with_suffix(suffix))

    def resolve(self) -> Self:
        return self

    def is_file(self) -> bool:
        return self._kind() == "File"

    def is_dir(self) -> bool:
        return self._kind() == "Directory"

    def exists(self) -> bool:
        return self._kind() != "NotFound"

    def read_bytes(self) -> bytes:
        with self.store.open_input_file(str(self.key)) as file:
            return file.read()

    def files(self) -> list[Self]:
        """Under this prefix, in the order of a walk through sorted folders."""
        from pyarrow.fs import FileSelector

        everything = FileSelector(str(self.key), allow_not_found=True, recursive=True)
        keys = [
            PurePosixPath(one.path) for one in self.store.get_file_info(everything) if one.is_file
        ]
        keys.sort(key=lambda key: (key.parts[:-1], key.name))
        return [self._at(key, listed=True) for key in keys]

    def _at(self, key: PurePosixPath, listed: bool = False) -> Self:
        return replace(self, key=key, listed=listed)

    def _kind(self) -> str:
        return "File" if self.listed else self.store.get_file_info(str(self.key)).type.name


Place = Path | Remote


def place(text: str) -> Place:
    """A path, or `s3://[user:secret@]bucket/key[?options]`. No error repeats the URL."""
    if not (url := URL.fullmatch(text)):
        return Path(text)
    if url["scheme"].lower() != "s3" or not (bucket := BUCKET.match(url["key"])):
        raise WeatherglassError("a URL must have the form s3://bucket/folder")
    with needs_extra("arrow"):
        from pyarrow.fs import FileSystem

    login = ":".join(quote(unquote(url[part] or ""), safe="") for part in ("user", "secret"))
    address = f"s3://{'' if url['user'] is None else f'{login}@'}{bucket[0]}{url['query']}"
    try:
        store, _ = FileSystem.from_uri(address)
    except (ValueError, OSError):
        raise WeatherglassError(
            "cannot open the bucket: check its name, the URL's options and AWS_ENDPOINT_URL"
        ) from None
    return Remote(PurePosixPath(url["key"]), store)


def within(file: Any, folder: Place) -> PurePath:
    """Its path from a folder that holds it."""
    return (
        file.key.relative_to(folder.key) if isinstance(folder, Remote) else file.relative_to(folder)
    )


def existing(places: Collection[Place], folder: Place) -> set[Place]:
    """Those that are files. All lie in `folder`."""
    if isinstance(folder, Remote) and len(places) >= LISTED_FROM:
        return set(places).intersection(folder.files())
    return {one for one in places if one.is_file()}


def contents(folder: Place) -> list[Place]:
    """What a folder holds, hidden files aside. Of a prefix, its objects at any depth."""
    found = folder.files() if isinstance(folder, Remote) else sorted(folder.glob("*"))
    return [one for one in found if not one.name.startswith(".")]
