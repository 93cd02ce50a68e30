"""Training the restorer's whole-picture part."""

from collections.abc import Iterable
from typing import Any

import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from weatherglass.conditions import REMOVABLE
from weatherglass.networks.scout import Survey
from weatherglass.rendering.air import unveil
from weatherglass.training import losses
from weatherglass.training.corpus import Corpus
from weatherglass.training.samples.scout import MAP_SHRINK, scout_sample
from weatherglass.training.samples.views import Sample
from weatherglass.training.tasks.base import Batch, Task, mean_of

RESTRAINT_WEIGHT = 6  # real fog is in about one sample in thirty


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
        figures = {"score": -mean_of(loss), "fog_psnr": mean_of(decibels)}
        for name, yes, chance in zip(REMOVABLE, torch.cat(said).T, torch.cat(truth).T, strict=True):
            figures[f"{name}_found"] = mean_of([yes[chance > 0.8]])
            figures[f"{name}_imagined"] = mean_of([yes[chance < 0.2]])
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
