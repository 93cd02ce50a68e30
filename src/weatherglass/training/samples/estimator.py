"""Views with the chance and the strength of each condition."""

import numpy as np
from numpy.random import Generator

from weatherglass.conditions import CONDITIONS, FAMILIES, REMOVABLE
from weatherglass.media.pixels import Pixels, resize
from weatherglass.rendering.weather import RENDERED, render
from weatherglass.training.corpus import Corpus, Example, Values, columns, pick
from weatherglass.training.samples import views
from weatherglass.training.samples.views import Sample

RENDERED_SHARE = 0.3
BLANK_SHARE = 0.025
TEACHER_TRUST = 0.6  # the weight of the teacher's word, against 1 for a label
# No one measured a real photo's strength. Taking it as moderate is a weak hint, not a label.
USUAL_STRENGTH, HINT_WEIGHT = 0.6, 0.15


def estimator_sample(corpus: Corpus, side: int, rng: Generator) -> Sample:
    kind = rng.random()
    if kind < BLANK_SHARE:
        nothing = np.zeros(len(CONDITIONS), np.float32)
        return _sample(
            views.photograph(views.blank(side, rng), rng),
            nothing,
            nothing + 1,
            nothing,
            nothing + 1,
        )
    if kind < BLANK_SHARE + RENDERED_SHARE and (corpus.scenes or corpus.fair_photos):
        return rendered_sample(pick(corpus.scenes, corpus.fair_photos, 0.25, rng), side, rng)
    example = pick(corpus.scenes, corpus.photos, 0.14, rng)
    view = views.regrade(views.whole_view(example.pixels, side, rng, 0.4), 0.6, rng)
    return _sample(views.photograph(view, rng), *_targets(example))


def plain_sample(example: Example, side: int) -> Sample:
    """A real photo exactly as inference sees it."""
    return _sample(resize(example.pixels, side, side), *_targets(example))


def rendered_sample(example: Example, side: int, rng: Generator) -> Sample:
    chances, trust, strengths, exactness = _targets(example)
    weather = {}
    for group in rng.choice(list(REMOVABLE), rng.choice([1, 2, 3], p=[0.72, 0.25, 0.03]), False):
        weather[str(rng.choice(REMOVABLE[group]))] = rng.uniform(0.15, 1)
    # Rendered larger and then shrunk, as a user's photo is.
    view = views.whole_view(example.pixels, round(side * rng.uniform(1.1, 1.6)), rng)
    view = views.dull(view, rng) if rng.random() < 0.6 else views.regrade(view, 0.6, rng)
    view = resize(render(view, weather, int(rng.integers(2**32))), side, side)

    drawn = columns(RENDERED)
    strengths[drawn] = [weather.get(name, 0) for name in RENDERED]
    chances[drawn], trust[drawn], exactness[drawn] = strengths[drawn] > 0, 1, 1
    # The photo's own sky is now part hidden and part wrong, and a blizzard is a fog of sorts.
    unknown = [*FAMILIES["sunny"], *FAMILIES["cloudy"], "clearing"]
    unknown += ["foggy"] if "blizzard" in weather and "foggy" not in weather else []
    trust[columns(unknown)] = exactness[columns(unknown)] = 0
    if max(weather.values()) > 0.5:
        sun = columns(FAMILIES["sunny"])
        chances[sun], trust[sun] = 0, TEACHER_TRUST
    return _sample(views.photograph(view, rng), chances, trust, strengths, exactness)


def _targets(example: Example) -> tuple[Values, Values, Values, Values]:
    """Chances and their weights, then strengths and theirs."""
    chances = np.nan_to_num(example.chances)
    trust = np.where(example.labelled, 1, TEACHER_TRUST) * np.isfinite(example.chances)
    exactness = trust * np.where(chances < 0.05, 1, HINT_WEIGHT)
    return chances, trust.astype(np.float32), USUAL_STRENGTH * chances, exactness.astype(np.float32)


def _sample(
    seen: Pixels, chances: Values, trust: Values, strengths: Values, exactness: Values
) -> Sample:
    return {
        "seen": seen,
        "chances": chances,
        "trust": trust,
        "strengths": strengths,
        "exactness": exactness,
    }
