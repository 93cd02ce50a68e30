"""Training the restorer's local part, on rendered particles or on given pairs."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.random import Generator
from torch import Tensor, nn

from weatherglass.training import losses
from weatherglass.training.corpus import Corpus
from weatherglass.training.samples.cleaner import cleaner_sample
from weatherglass.training.samples.pairs import pair_sample
from weatherglass.training.samples.views import Sample
from weatherglass.training.tasks.base import Batch, Task, mean_of

PAIRS_SHARE = 0.5  # where there are also pictures to render over


class CleanerTask(Task):
    def sample(self, corpus: Corpus, rng: Generator) -> Sample:
        return self._sample(corpus, rng, self.recipe.augment == "randaugment")

    def validation_sample(self, corpus: Corpus, number: int) -> Sample:
        return self._sample(corpus, np.random.default_rng(number), randaugment=False)

    def _sample(self, corpus: Corpus, rng: Generator, randaugment: bool) -> Sample:
        multiple = self.settings.size_multiple
        side = -(-self.recipe.crop_side // multiple) * multiple
        if corpus.pairs and (not corpus.scenes or rng.random() < PAIRS_SHARE):
            return pair_sample(
                corpus.pairs[rng.integers(len(corpus.pairs))], side, randaugment, rng
            )
        return cleaner_sample(corpus, side, self.settings.takes_orders, rng)

    def loss(self, network: nn.Module, batch: Batch) -> Tensor:
        result = network(batch["seen"], batch["remove"])
        if self.recipe.loss in losses.OF_DIFFERENCE:
            return losses.OF_DIFFERENCE[self.recipe.loss](result - batch["target"])
        return losses.log_mse(result, batch["target"], batch["seen"])

    def validate(self, network: Any, batches: Iterable[Batch]) -> dict[str, float]:
        before, after = [], []
        for batch in batches:
            before.append(losses.psnr(batch["seen"], batch["target"]))
            after.append(losses.psnr(network(batch["seen"], batch["remove"]), batch["target"]))
        return {"score": mean_of(after), "input_psnr": mean_of(before)}
