"""What differs between tasks: the samples, the loss and the validation score."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from weatherglass.conditions import REMOVABLE
from weatherglass.networks.scout import Survey
from weatherglass.rendering.air import unveil
from weatherglass.training import losses
from weatherglass.training.calibration import calibrate, family_precision, presence_loss
from weatherglass.training.corpus import Corpus
from weatherglass.training.recipe import Recipe
from weatherglass.training.samples.cleaner import cleaner_sample
from weatherglass.training.samples.estimator import estimator_sample, plain_sample
from weatherglass.training.samples.scout import MAP_SHRINK, scout_sample
from weatherglass.training.samples.views import Sample

KL_WEIGHT = 1e-5
STRENGTH_WEIGHT = 4
RESTRAINT_WEIGHT = 6  # real fog is in about one sample in thirty

Batch = dict[str, Tensor]


class Task(ABC):
    def __init__(self, recipe: Recipe, settings: Any) -> None:
        self.recipe, self.settings = recipe, settings

    @abstractmethod
    def sample(self, corpus: Corpus, rng: Generator) -> Sample: ...

    def validation_sample(self, corpus: Corpus, number: int) -> Sample:
        return self.sample(corpus, np.random.default_rng(number))

    @abstractmethod
    def loss(self, network: nn.Module, batch: Batch) -> Tensor: ...

    @abstractmethod
    def validate(self, network: Any, batches: Iterable[Batch]) -> dict[str, float]:
        """Figures by name. `score` picks the best checkpoint: higher is better."""


class CleanerTask(Task):
    def sample(self, corpus: Corpus, rng: Generator) -> Sample:
        multiple = self.settings.size_multiple
        return cleaner_sample(corpus, -(-self.recipe.crop_side // multiple) * multiple, rng)

    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        measure = losses.log_mse if self.recipe.loss == "log-mse" else losses.spatial_frequency
        return measure(network(batch["seen"], batch["remove"]), batch["target"])

    def validate(self, network: Any, batches: Iterable[Batch]) -> dict[str, float]:
        before, after = [], []
        for batch in batches:
            before.append(losses.psnr(batch["seen"], batch["target"]))
            after.append(losses.psnr(network(batch["seen"], batch["remove"]), batch["target"]))
        return {"score": _mean(after), "input_psnr": _mean(before)}


class ScoutTask(Task):
    def sample(self, corpus: Corpus, rng: Generator) -> Sample:
        return scout_sample(corpus, self.settings.side, rng)

    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        return self._loss(network(batch["seen"]), batch)[0]

    def validate(self, network: Any, batches: Iterable[Batch]) -> dict[str, float]:
        loss, decibels, said, truth = [], [], [], []
        for batch in batches:
            survey = network(batch["seen"])
            total, cleared = self._loss(survey, batch)
            loss.append(total[None])
            foggy = (batch["paired"] > 0) & (batch["presence"][:, -1] > 0)
            decibels.append(losses.psnr(cleared, batch["target"])[foggy])
            said.append(survey.presence_logit > 0)
            truth.append(batch["presence"])
        figures = {"score": -_mean(loss), "fog_psnr": _mean(decibels)}
        for name, yes, chance in zip(REMOVABLE, torch.cat(said).T, torch.cat(truth).T, strict=True):
            figures[f"{name}_found"] = _mean([yes[chance > 0.8]])
            figures[f"{name}_imagined"] = _mean([yes[chance < 0.2]])
        return figures

    def _loss(self, survey: Survey, batch: Batch) -> tuple[Tensor, Tensor]:
        """The loss, and the views with their fog undone."""
        seen, truth, paired = batch["seen"], batch["presence"], batch["paired"]
        doubt = functional.binary_cross_entropy_with_logits(
            survey.presence_logit, truth.nan_to_num(), reduction="none"
        )
        airlight = functional.interpolate(survey.airlight, seen.shape[2:], mode="bilinear")
        cleared = unveil(seen, survey.transmission, airlight, survey.linearity)
        picture = (losses.squared_error(cleared, batch["target"]) + 1e-3).log()
        coarse = functional.avg_pool2d(survey.transmission, MAP_SHRINK)[:, 0]
        depth = (coarse - batch["transmission"]).abs().mean((1, 2))
        air = torch.cat([survey.airlight.mean((2, 3)), survey.linearity.flatten(1)], 1)
        light = (air - batch["air"]).abs().mean(1) * (truth[:, -1] > 0)
        fog = losses.weighted_mean(0.3 * picture + depth + 0.5 * light, paired)
        fog += RESTRAINT_WEIGHT * (losses.restraint(cleared, seen) * batch["real_fog"]).mean()
        return losses.weighted_mean(doubt, truth.isfinite()) + fog, cleared


class EstimatorTask(Task):
    def sample(self, corpus: Corpus, rng: Generator) -> Sample:
        return estimator_sample(corpus, self.settings.side, rng)

    def validation_sample(self, corpus: Corpus, number: int) -> Sample:
        """Two in three are the held-out pictures as they are, for as long as those last."""
        index = number - number // 3 - 1
        if number % 3 and index < len(corpus.examples):
            return plain_sample(corpus.examples[index], self.settings.side)
        return super().validation_sample(corpus, number)

    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        estimates = network(batch["seen"], batch["strengths"])
        miss = (estimates.strength - batch["strengths"]).abs()
        terms = (
            STRENGTH_WEIGHT * miss.square()
            + (estimates.error - miss.detach()).square()
            + KL_WEIGHT * estimates.divergence
        )
        return presence_loss(estimates.presence_logit, batch) + losses.weighted_mean(
            terms, batch["exactness"]
        )

    def validate(self, network: Any, batches: Iterable[Batch]) -> dict[str, float]:
        rows = []
        for batch in batches:
            logit, strength, error, _ = network(batch.pop("seen"))
            rows.append({**batch, "logit": logit, "strength": strength, "error": error})
        seen = {key: torch.cat([row[key] for row in rows]).cpu() for key in rows[0]}
        miss = (seen["strength"] - seen["strengths"]).abs()
        network.calibration.copy_(calibrate(seen["logit"], seen["error"], miss, seen))
        slope, offset, _ = network.calibration.cpu()
        logit = seen["logit"] * slope + offset
        doubt = float(presence_loss(logit, seen))
        squared = float(losses.weighted_mean(miss.square(), seen["exactness"]))
        return {
            "score": -doubt - STRENGTH_WEIGHT * squared,
            "family_map": family_precision(logit, seen["chances"], seen["trust"]),
            "strength_rmse": squared**0.5,
        }


def _mean(parts: list[Tensor]) -> float:
    return float(torch.cat(parts).float().mean())


TASKS: dict[str, type[Task]] = {
    "estimator": EstimatorTask,
    "scout": ScoutTask,
    "cleaner": CleanerTask,
}
