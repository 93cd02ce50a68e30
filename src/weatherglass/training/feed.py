"""The stream of batches.

A batch is a function of its number alone, so a resumed run needs no saved generator state, and is
the same as one never stopped, with any number of workers.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import cv2
import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset, default_collate

from weatherglass.training.corpus import Corpus
from weatherglass.training.tasks.base import Batch, Task

ECHO_DELAY = 16  # steps between a batch and its mirror image


@dataclass
class Batches(Dataset[Batch]):
    """Negative numbers give the validation batches, and the others the training steps'."""

    task: Task
    training: Corpus
    validation: Corpus
    process: int
    steps: int

    def __getitem__(self, number: int) -> Batch:
        recipe = self.task.recipe
        if number < 0:
            first = (-1 - number) * recipe.batch_size
            count = self.task.validation_count(self.validation)
            numbers = range(first, min(first + recipe.batch_size, count))
            return default_collate(
                [self.task.validation_sample(self.validation, n) for n in numbers]
            )
        rng = np.random.default_rng([recipe.seed, self.process, number])
        return default_collate(
            [self.task.sample(self.training, rng) for _ in range(recipe.batch_size)]
        )


class Feed:
    """The validation batches, held in memory, and the training batches from a given step on."""

    def __init__(self, batches: Batches, step: int, device: torch.device) -> None:
        recipe = batches.task.recipe
        self._device, self._echo = device, recipe.mirror_echo
        first, self._skipped = step, 0
        if self._echo:
            rounds, self._skipped = divmod(step, 2 * ECHO_DELAY)
            first = rounds * ECHO_DELAY
        if recipe.workers:  # OpenCV's threads would compete with them, and do not survive a fork
            cv2.setNumThreads(0)
        validation = math.ceil(
            batches.task.validation_count(batches.validation) / recipe.batch_size
        )
        loader = DataLoader(
            batches,
            batch_size=None,
            sampler=[*range(-validation, 0), *range(first, batches.steps)],
            num_workers=recipe.workers,
            pin_memory=device.type == "cuda",
        )
        self._made = iter(loader)
        self._validation = list(islice(self._made, validation))

    def validation(self) -> Iterator[Batch]:
        return (as_input(batch, self._device) for batch in self._validation)

    def training(self) -> Iterator[Batch]:
        fresh = (as_input(batch, self._device) for batch in self._made)
        return islice(_echoed(fresh), self._skipped, None) if self._echo else fresh


def as_input(batch: Batch, device: torch.device) -> Batch:
    """Pictures travel as uint8 with the channel last, and become a network's input here."""
    moved = {name: value.to(device, non_blocking=True) for name, value in batch.items()}
    return {
        name: value.permute(0, 3, 1, 2) / 255 if value.dtype == torch.uint8 else value
        for name, value in moved.items()
    }


def _echoed(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Halves the rendering, which a GPU would otherwise wait for."""
    recent = []
    for batch in batches:
        recent.append(batch)
        yield batch
        if len(recent) == ECHO_DELAY:
            for old in recent:
                yield {
                    name: value.flip(-1) if value.ndim > 2 else value for name, value in old.items()
                }
            recent.clear()
