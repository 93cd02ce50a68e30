"""Training MeFormer, on either of the paper's tracks or on both."""

from collections.abc import Iterable
from typing import Any

import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from weatherglass.training import calibration
from weatherglass.training.corpus import Corpus
from weatherglass.training.losses import weighted_mean
from weatherglass.training.samples.estimator import estimator_sample, plain_sample
from weatherglass.training.samples.views import Sample
from weatherglass.training.tasks.base import Batch, Task

STRENGTH_WEIGHT = 10  # against presence, where both are learned
REGRESSIONS = {"l1": functional.l1_loss, "smooth-l1": functional.smooth_l1_loss}


class EstimatorTask(Task):
    def sample(self, corpus: Corpus, rng: Generator) -> Sample:
        if self.recipe.augment == "camera":
            return self._narrowed(estimator_sample(corpus, self.settings.side, rng), corpus)
        example = corpus.examples[rng.integers(len(corpus.examples))]
        mirrored = self.recipe.augment == "mirror" and rng.random() < 0.5
        return self._narrowed(plain_sample(example, self.settings.side, mirrored), corpus)

    def validation_count(self, corpus: Corpus) -> int:
        wanted = self.recipe.validation_samples
        return wanted if self.recipe.augment == "camera" else min(wanted, len(corpus.examples))

    def validation_sample(self, corpus: Corpus, number: int) -> Sample:
        """The held-out pictures as they are. Where training renders, so does one in three here."""
        if self.recipe.augment == "camera":
            index = number - number // 3 - 1
            if not number % 3 or index >= len(corpus.examples):
                return super().validation_sample(corpus, number)
        else:
            index = number * len(corpus.examples) // self.validation_count(corpus)
        return self._narrowed(plain_sample(corpus.examples[index], self.settings.side), corpus)

    def _narrowed(self, sample: Sample, corpus: Corpus) -> Sample:
        """From the corpus's conditions to the network's."""
        own = [corpus.conditions.index(name) for name in self.settings.conditions]
        return {key: value[own] if value.ndim == 1 else value for key, value in sample.items()}

    def _weights(self) -> tuple[float, float]:
        """Of presence and of strength, in what the network learns its features from."""
        if self.recipe.loss in ("", "mse+bce"):
            return 1, STRENGTH_WEIGHT
        return (1, 0) if self.recipe.loss == "bce" else (0, 1)

    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        presence, strength = self._weights()
        truth = batch["strengths"] if strength else batch["chances"]
        estimates = network(batch["seen"], truth, steering=(bool(presence), bool(strength)))
        measure = REGRESSIONS.get(self.recipe.loss, functional.mse_loss)
        miss = (estimates.strength - batch["strengths"]).abs().detach()
        terms = (strength or 1) * measure(estimates.strength, batch["strengths"], reduction="none")
        terms = terms + (estimates.error - miss).square()
        return (
            calibration.presence_loss(estimates.presence_logit, batch, self.settings.conditions)
            + weighted_mean(terms, batch["exactness"])
            + self.recipe.kl_weight * weighted_mean(estimates.divergence, batch["trust"])
        )

    def validate(self, network: Any, batches: Iterable[Batch]) -> dict[str, float]:
        rows, names = [], self.settings.conditions
        for batch in batches:
            logit, strength, error, *_ = network(batch.pop("seen"))
            rows.append({**batch, "logit": logit, "strength": strength, "error": error})
        seen = {key: torch.cat([row[key] for row in rows]).cpu() for key in rows[0]}
        miss = (seen["strength"] - seen["strengths"]).abs()
        fitted = calibration.calibrate(seen["logit"], seen["error"], miss, seen, names)
        network.calibration.copy_(fitted)
        logit = seen["logit"] * fitted[0] + fitted[1]
        network.thresholds.copy_(calibration.thresholds(logit.sigmoid(), seen, names))
        doubt = float(calibration.presence_loss(logit, seen, names))
        squared = float(weighted_mean(miss.square(), seen["exactness"]))
        presence, strength = self._weights()
        return {
            "score": -presence * doubt - strength * squared,
            "family_map": calibration.family_precision(logit, seen, names),
            "strength_rmse": squared**0.5,
        }
