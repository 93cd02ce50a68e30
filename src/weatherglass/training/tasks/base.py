"""What the loop asks of a task."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from weatherglass.training.corpus import Corpus
from weatherglass.training.recipe import Recipe
from weatherglass.training.samples.views import Sample

Batch = dict[str, Tensor]


class Task(ABC):
    def __init__(self, recipe: Recipe, settings: Any) -> None:
        self.recipe, self.settings = recipe, settings

    @abstractmethod
    def sample(self, corpus: Corpus, rng: Generator) -> Sample: ...

    def validation_count(self, corpus: Corpus) -> int:
        return self.recipe.validation_samples

    def validation_sample(self, corpus: Corpus, number: int) -> Sample:
        return self.sample(corpus, np.random.default_rng(number))

    @abstractmethod
    def loss(self, network: nn.Module, batch: Batch) -> Tensor: ...

    @abstractmethod
    def validate(self, network: Any, batches: Iterable[Batch]) -> dict[str, float]:
        """Figures by name. `score` picks the best checkpoint: higher is better."""


def mean_of(parts: list[Tensor]) -> float:
    return float(torch.cat(parts).float().mean())
