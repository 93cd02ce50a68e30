"""Which conditions a picture shows, how strongly, and how surely."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from weatherglass.inference.model_file import DEFAULT, Device, Model, ModelName
from weatherglass.media.pictures import Source, read
from weatherglass.media.pixels import Pixels, is_blank, resize, to_batch


@dataclass(frozen=True)
class Condition:
    probability: float  # that it is there at all
    strength: float  # how much of it, on the renderer's scale
    uncertainty: float  # the expected absolute error of `strength`


@dataclass(frozen=True)
class Report:
    present: list[str]  # most probable first
    conditions: dict[str, Condition]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Inspection:
    """A report, with what only a study of the model needs."""

    report: Report
    sigma: dict[str, float]  # the MeFormer paper's own uncertainty, uncalibrated
    tokens: Pixels  # what the head reads, flattened


class Estimator:
    """Load once, then call from any number of threads."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.labels = model.info.labels
        self.thresholds = dict(zip(self.labels, model.info.thresholds, strict=True))

    @classmethod
    def load(
        cls, model: ModelName = DEFAULT, device: Device = "auto", threads: int | None = None
    ) -> Self:
        return cls(Model(model, "estimate", device, threads))

    def estimate(self, image: Source) -> Report:
        return self.inspect(image).report

    __call__ = estimate

    def inspect(self, image: Source) -> Inspection:
        side = self._model.info.view_side
        view = resize(read(image).rgb, side, side)
        outputs = ["probability", "strength", "uncertainty", "sigma", "tokens"]
        *figures, sigma, tokens = self._model.run(outputs, views=to_batch([view]))
        if is_blank(view):  # a lens cap and a dead feed are no weather, whatever the model
            figures = [0 * figure for figure in figures]
        rows = zip(*(figure[0].astype(float).round(4).tolist() for figure in figures), strict=True)
        conditions = {name: Condition(*row) for name, row in zip(self.labels, rows, strict=True)}
        ranked = sorted(conditions, key=lambda name: -conditions[name].probability)
        present = [name for name in ranked if conditions[name].probability >= self.thresholds[name]]
        sigmas = dict(zip(self.labels, sigma[0].tolist(), strict=True))
        return Inspection(Report(present, conditions), sigmas, tokens.ravel())
