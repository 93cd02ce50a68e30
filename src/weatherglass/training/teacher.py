"""Soft weather labels from SigLIP, which compares a photo with descriptions of weather.

The descriptions are grouped into questions, each answered by a softmax over its own answers.
"""

import csv
import hashlib
import io
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track
from torch import Tensor
from torch.nn import functional

from weatherglass.conditions import CONDITIONS
from weatherglass.errors import WeatherglassError
from weatherglass.media.files import write_whole
from weatherglass.media.pictures import read
from weatherglass.training.questions import QUESTIONS, SHARPNESS, TEMPLATES, conclude

COLUMNS = (*CONDITIONS, "streaks")
BATCH_SIZE = 8
SAVE_EVERY_BATCHES = 25


class Teacher:
    def __init__(self, name: str) -> None:
        from transformers import AutoModel, AutoProcessor  # slow, and idle when the cache is full

        try:
            self.model = AutoModel.from_pretrained(name).eval()
            self.processor = AutoProcessor.from_pretrained(name)
        except (OSError, ValueError) as error:
            raise WeatherglassError(f"cannot load the teacher {name}: {error}") from error
        self.answers = {
            question: {answer: self._embed_text(phrases) for answer, phrases in answers.items()}
            for question, answers in QUESTIONS.items()
        }

    @torch.inference_mode()
    def _embed_text(self, phrases: Sequence[str]) -> Tensor:
        texts = [template.format(phrase) for phrase in phrases for template in TEMPLATES]
        tokens = self.processor(text=texts, padding="max_length", return_tensors="pt")
        return functional.normalize(self.model.text_model(**tokens).pooler_output, dim=-1)

    @torch.inference_mode()
    def embed(self, paths: Sequence[Path]) -> Tensor:
        images = [read(path).to_image().convert("RGB") for path in paths]
        pixels = self.processor(images=images, return_tensors="pt")
        return functional.normalize(self.model.vision_model(**pixels).pooler_output, dim=-1)

    def judge(self, embeddings: Tensor) -> NDArray[np.float32]:
        """Picture x `COLUMNS`."""
        replies = {}
        for question, answers in self.answers.items():
            fits = [(SHARPNESS * embeddings @ text.T).logsumexp(1) for text in answers.values()]
            replies[question] = dict(
                zip(answers, torch.stack(fits).softmax(0).numpy(), strict=True)
            )
        chances = conclude(replies)
        return np.stack([chances[name] for name in COLUMNS], 1).clip(0, 1)


def opinions(name: str, paths: Sequence[Path], cache: Path) -> NDArray[np.float32]:
    """Picture x `COLUMNS`. The teacher runs only on pictures that `cache` does not hold.

    A row's key is a hash of the teacher, the questions and the picture's bytes.
    """
    asked = json.dumps([name, QUESTIONS, TEMPLATES, SHARPNESS]).encode()
    keys = [hashlib.sha256(asked + path.read_bytes()).hexdigest()[:12] for path in paths]
    known = _read_cache(cache) if cache.is_file() else {}
    missing = [(key, path) for key, path in zip(keys, paths, strict=True) if key not in known]
    if missing:
        teacher = Teacher(name)
        starts = range(0, len(missing), BATCH_SIZE)
        for number, start in enumerate(track(starts, "Labelling", console=Console(stderr=True)), 1):
            batch = dict(missing[start : start + BATCH_SIZE])
            percents = (
                (100 * teacher.judge(teacher.embed(list(batch.values())))).round().astype(int)
            )
            known.update(zip(batch, percents.tolist(), strict=True))
            if number % SAVE_EVERY_BATCHES == 0 or number == len(starts):
                _write_cache(cache, known)
    return (np.array([known[key] for key in keys]) / 100).astype(np.float32)


def _read_cache(cache: Path) -> dict[str, list[int]]:
    try:
        rows = csv.DictReader(io.StringIO(cache.read_text(encoding="utf-8")))
        return {row["key"]: [int(row[name]) for name in COLUMNS] for row in rows}
    except (KeyError, TypeError, ValueError) as error:
        raise WeatherglassError(
            f"{cache} is not a teacher's cache: change teacher_cache"
        ) from error


def _write_cache(cache: Path, known: dict[str, list[int]]) -> None:
    text = io.StringIO()
    rows = [[key, *percents] for key, percents in sorted(known.items())]
    csv.writer(text, lineterminator="\n").writerows([["key", *COLUMNS], *rows])
    write_whole(cache, text.getvalue().encode())
