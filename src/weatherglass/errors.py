"""The errors that a user can cause. Each message names the cause in one line."""

import difflib
from collections.abc import Collection


class WeatherglassError(ValueError):
    """Something wrong with a call or with what it was given."""


class PictureError(WeatherglassError):
    """One picture cannot be read or written. The rest of a batch can go on."""


class ModelError(WeatherglassError):
    """A model file is missing, damaged, for another task or from a newer release."""


def unknown_name(kind: str, name: str, known: Collection[str]) -> WeatherglassError:
    """An error for a misspelt name, with the nearest real one."""
    nearest = difflib.get_close_matches(name, known, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"
    return WeatherglassError(f"unknown {kind} {name!r}: {hint}")


def check_strength(name: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise WeatherglassError(f"{name} must lie between 0 and 1, not {value}")
