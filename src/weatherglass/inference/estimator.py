"""Which conditions a picture shows, how strongly, and how surely."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from weatherglass.inference.model_file import DEFAULT, Device, Model, ModelName
from weatherglass.media.pictures import Source, read
from weatherglass.media.pixels import resize, to_batch

PRESENT_FROM = 0.5  # probability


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


class Estimator:
    """Load once, then call from any number of threads."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.labels = model.info.labels

    @classmethod
    def load(
        cls, model: ModelName = DEFAULT, device: Device = "auto", threads: int | None = None
    ) -> Self:
        return cls(Model(model, "estimate", device, threads))

    def estimate(self, image: Source) -> Report:
        side = self._model.info.view_side
        views = to_batch([resize(read(image).rgb, side, side)])
        outputs = self._model.run(["probability", "strength", "uncertainty"], views=views)
        figures = zip(
            *(output[0].astype(float).round(4).tolist() for output in outputs), strict=True
        )
        conditions = {name: Condition(*row) for name, row in zip(self.labels, figures, strict=True)}
        ranked = sorted(conditions, key=lambda name: -conditions[name].probability)
        return Report([n for n in ranked if conditions[n].probability >= PRESENT_FROM], conditions)

    __call__ = estimate
