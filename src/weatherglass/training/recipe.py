"""A training run's settings, read from TOML. docs/training.md lists them."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from weatherglass.errors import WeatherglassError, describe, unknown_name
from weatherglass.rendering.datasets.manifest import LONGEST_SIDE, MOST_SAMPLES

LOSSES = {
    "estimator": ("mse+bce", "mse", "l1", "smooth-l1", "bce"),
    "scout": (),
    "cleaner": ("log-mse", "l1", "charbonnier", "frequency", "spatial-frequency"),
    "segmenter": ("balanced", "cross-entropy"),
}
STRICT = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class StudySettings(BaseModel):
    """What `weatherglass study` needs beyond a run's settings."""

    model_config = STRICT

    scenes: str = ""  # to render the data set over; empty where `data` is ready
    count: int = Field(default=1000, ge=5, le=MOST_SAMPLES)
    width: int = Field(default=512, ge=16, le=LONGEST_SIDE)
    height: int = Field(default=256, ge=16, le=LONGEST_SIDE)
    seeds: int = Field(default=3, gt=0)  # of the main table
    test: str = ""  # the data to score on; empty for the test split of `data`
    real: str = ""  # labelled real photos


class Recipe(BaseModel):
    model_config = STRICT

    format: Literal[1] = 1
    task: Literal["estimator", "scout", "cleaner", "segmenter"]

    data: str = "."  # a folder, or a file written by `weatherglass pack`
    scenes: list[str] = []  # folders of pictures with no rain, snow or fog
    photos: list[str] = []  # folders of pictures in any weather
    pairs: list[str] = []  # folders that hold input/ and target/
    class_maps: list[str] = []  # folders in the ACDC, Cityscapes or CamVid layout
    labels: str = ""
    teacher: str = ""
    teacher_cache: str = "teacher-labels.csv"
    validation_share: float = Field(default=0.08, gt=0, lt=1)

    start_from: str = ""  # "default", a model file or a run; empty for a new network
    network: dict[str, Any] = {}
    pretrained: bool = True
    frozen_share: float = Field(default=0, ge=0, le=1)  # of the backbone's layers
    cache_frozen: bool = False  # compute the frozen stages once for each picture

    steps: int = Field(default=1000, gt=0)
    epochs: float | None = Field(default=None, gt=0)  # in place of steps
    minutes: float | None = Field(default=None, gt=0)
    batch_size: int = Field(default=16, gt=1)
    mirror_echo: bool = False  # train on each batch twice, the second time mirrored
    bfloat16: bool = False  # also on a CPU
    crop_side: int = Field(default=96, ge=16)
    augment: Literal["camera", "mirror", "none", "randaugment", "weather"] = "camera"
    loss: str = ""  # the task's first
    kl_weight: float = Field(default=1e-5, ge=0)
    optimizer: Literal["adamw", "adam", "muon"] = "adamw"
    schedule: Literal["linear", "cosine", "constant"] = "linear"
    learning_rate: float = Field(default=1e-3, gt=0)
    backbone_rate: float = Field(default=0.3, ge=0)  # times the learning rate
    weight_decay: float = Field(default=0.01, ge=0)
    seed: int = Field(default=0, ge=0)

    validate_every: int = Field(default=500, gt=0)
    validation_samples: int = Field(default=512, gt=0)
    workers: int = Field(default=0, ge=0)

    study: StudySettings = StudySettings()

    @field_validator("task", "augment", "loss", "optimizer", "schedule", mode="before")
    @classmethod
    def _in_any_case(cls, value: object) -> object:
        return value.strip().lower() if isinstance(value, str) else value

    @model_validator(mode="after")
    def _suits_the_task(self) -> "Recipe":
        if bool(self.class_maps) != (self.task == "segmenter"):
            raise ValueError("a segmenter learns from `class_maps`, and nothing else does")
        if not (self.scenes or self.photos or self.pairs or self.labels or self.class_maps):
            raise ValueError("name some pictures, in `scenes`, `photos`, `pairs` or `labels`")
        if self.loss and self.loss not in (known := LOSSES[self.task]):
            raise ValueError(f"the {self.task}'s loss is {' or '.join(known) or 'fixed'}")
        if self.pairs and self.task != "cleaner":
            raise ValueError("only a cleaner learns from `pairs`")
        if self.augment == "randaugment" and not self.pairs:
            raise ValueError("randaugment is for `pairs`")
        if self.augment == "weather" and not self.class_maps:
            raise ValueError("augment = weather is for `class_maps`")
        if self.frozen_share and self.task in ("cleaner", "segmenter"):
            raise ValueError(f"a {self.task} has no backbone to freeze")
        plain = self.task == "estimator" and self.augment in ("mirror", "none")
        if self.cache_frozen and not (plain and self.frozen_share):
            raise ValueError(
                "cache_frozen needs an estimator with a frozen_share, and augment mirror or none"
            )
        return self

    def differences(self, other: "Recipe") -> list[str]:
        """The settings that would make `other` a different run, and not this one moved."""
        free = {"workers", "data", "teacher_cache", "study"}
        return [key for key, value in self if key not in free and value != getattr(other, key)]


def read_recipe(file: Path, overrides: Sequence[str] = ()) -> Recipe:
    """Each override is `key=value`, with a TOML value or plain text, and dots for nesting."""
    try:
        fields = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise WeatherglassError(f"{file}: {error.strerror}") from error
    except ValueError as error:
        raise WeatherglassError(f"{file} is not TOML in UTF-8: {error}") from error
    if isinstance(
        cache := fields.get("teacher_cache", Recipe.model_fields["teacher_cache"].default), str
    ):
        fields["teacher_cache"] = str(file.parent / cache)
    for override in overrides:
        _apply(fields, override)
    for key in fields.keys() - Recipe.model_fields:
        raise unknown_name("setting", key, Recipe.model_fields)
    try:
        return Recipe(**fields)
    except ValidationError as error:
        raise WeatherglassError(f"{file}: {describe(error.errors())}") from error


def _apply(fields: dict[str, Any], override: str) -> None:
    key, equals, text = (part.strip() for part in override.partition("="))
    *tables, name = key.split(".")
    for table in tables:
        fields = fields.setdefault(table, {})
        if not isinstance(fields, dict):
            raise WeatherglassError(f"--set {override}: {table} is not a table")
    if not equals:
        raise WeatherglassError(f"--set takes key=value, not {override!r}")
    known = (StudySettings if tables == ["study"] else Recipe).model_fields.get(
        key.removeprefix("study.")
    )
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text
    # A folder named 2024 is still a name.
    fields[name] = (
        text if known and known.annotation is str and not isinstance(value, str) else value
    )
