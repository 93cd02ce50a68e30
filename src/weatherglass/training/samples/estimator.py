"""Views with the chance and the strength of each condition."""

import cv2
import numpy as np
from numpy.random import Generator

from weatherglass.conditions import CONDITIONS, FAMILIES
from weatherglass.media.pixels import Pixels, resize
from weatherglass.rendering.climate import draw_blend
from weatherglass.rendering.fields import log_uniform
from weatherglass.rendering.geometry import survey
from weatherglass.rendering.looks import SKIES
from weatherglass.rendering.settings import Settings
from weatherglass.rendering.weather import OWN_SKY, render, unsettled
from weatherglass.training.corpus import UNLIKELY, Corpus, Example, Values, columns, pick
from weatherglass.training.samples import views
from weatherglass.training.samples.views import Sample

RENDERED_SHARE = 0.5
VEILED_SHARE = 0.3  # of the photos of rain and snow
LEAST_SKY, MOST_SKY = 0.08, 0.7  # of a view: for a new sky to show, and for there to be a scene
FAINTEST_SEEN = 0.15  # a weaker condition is neither present nor absent
# What a real photo of each would be labelled with too, so that a render must not deny it.
RESEMBLES = {
    "blizzard": ("snow", "frozen", "foggy", "overcast"),
    "clearing": ("cloudy", "neutral", "rain"),
    "extrasunny": ("clear",),
    "neutral": ("clear",),
    "rain": ("overcast", "cloudy"),
    "snow": ("overcast",),
    "snowlight": ("frozen",),
    "thunder": ("cloudy", "overcast"),
}
BLANK_SHARE = 0.025
TEACHER_TRUST = 0.6  # the weight of the teacher's word, against 1 for a label
# No one measured a real photo's strength. Taking it as moderate is a weak hint, not a label.
USUAL_STRENGTH, HINT_WEIGHT = 0.6, 0.15


def estimator_sample(corpus: Corpus, side: int, rng: Generator) -> Sample:
    kind = rng.random()
    if kind < BLANK_SHARE:
        nothing = np.zeros(len(corpus.conditions), np.float32)
        return _sample(
            views.photograph(views.blank(side, rng), rng),
            nothing,
            nothing + 1,
            nothing,
            nothing + 1,
        )
    if kind < BLANK_SHARE + RENDERED_SHARE and (corpus.scenes or corpus.fair_photos):
        return rendered_sample(pick(corpus.scenes, corpus.fair_photos, 0.22, rng), side, rng)
    # Real rain is the hardest to learn, and only one photo in ten shows it.
    example = pick(corpus.scenes, (kind > 0.94 and corpus.rainy_photos) or corpus.photos, 0.14, rng)
    chances, trust, strengths, exactness = _targets(example)
    view = views.whole_view(example.pixels, side, rng, 0.4)
    if not example.lacks("rain", "snow") and rng.random() < VEILED_SHARE:
        # Real rain and snow often come with spray or mist, and are no less rain and snow for it.
        view = render(view, {"foggy": rng.uniform(0.15, 0.65)}, int(rng.integers(2**32)))
        trust[columns(FAMILIES["fog"])] = exactness[columns(FAMILIES["fog"])] = 0
    view = views.photograph(views.regrade(view, 0.6, rng), rng)
    return _sample(view, chances, trust, strengths, exactness)


def plain_sample(example: Example, side: int, mirrored: bool = False) -> Sample:
    """A photo exactly as inference sees it."""
    view = resize(example.pixels, side, side)
    return _sample(cv2.flip(view, 1) if mirrored else view, *_targets(example))


def rendered_sample(example: Example, side: int, rng: Generator) -> Sample:
    chances, trust, strengths, exactness = _targets(example)
    # Rendered larger and wider, then squeezed, as a user's photo is.
    rows = round(side * rng.uniform(1, 1.25))
    view = views.shaped_view(example.pixels, rows, round(rows * rng.uniform(1, 2.1)), rng)
    geometry = survey(view)
    if geometry.sky.mean() > MOST_SKY:
        return _sample(views.photograph(resize(view, side, side), rng), *_targets(example))
    has_sky = geometry.sky.mean() > LEAST_SKY and np.nansum(chances[columns(OWN_SKY)]) > 0.3
    # Four conditions are wintry and they go together, so they would crowd out the rest.
    barred = [*(() if has_sky else SKIES), *(FAMILIES["wintry"] if rng.random() < 0.35 else ())]
    weather = draw_blend(rng, [name for name in CONDITIONS if name not in barred])
    if rng.random() < 0.35:  # as users call it, with strengths that need not sum to 1
        scale = min(rng.uniform(0.3, 1.15), 1) / max(weather.values())
        weather = {name: min(weight * scale, 1) for name, weight in weather.items()}
    wetness = rng.uniform(0.4, 1) if "rain" in weather and rng.random() < 0.5 else 0
    settings = Settings(exposure_s=log_uniform(rng, 1 / 120, 1 / 45), wetness=wetness)
    view = render(view, weather, int(rng.integers(2**32)), settings, geometry)

    own = {name for name in ("frozen", "thunder") if chances[CONDITIONS.index(name)] > UNLIKELY}
    own_sky = unsettled(weather)
    unknown = own_sky | own
    unknown |= {other for name in weather for other in RESEMBLES.get(name, ())} - weather.keys()
    for index, name in enumerate(CONDITIONS):
        strengths[index] = weather.get(name, 0)
        chances[index] = name in weather
        trust[index] = name not in unknown and not 0 < strengths[index] < FAINTEST_SEEN
        exactness[index] = name not in own_sky
    trust[len(CONDITIONS) :] = exactness[len(CONDITIONS) :] = 0  # the renderer knows no others
    view = views.regrade(resize(view, side, side), 0.2, rng)
    return _sample(views.photograph(view, rng), chances, trust, strengths, exactness)


def _targets(example: Example) -> tuple[Values, Values, Values, Values]:
    """Chances and their weights, then strengths and theirs."""
    chances = np.nan_to_num(example.chances)
    trust = np.where(example.labelled, 1, TEACHER_TRUST) * np.isfinite(example.chances)
    measured = np.isfinite(example.strengths)
    strengths = np.where(measured, example.strengths, USUAL_STRENGTH * chances)
    exactness = trust * np.where(measured | (chances < 0.05), 1, HINT_WEIGHT)
    return chances, trust.astype(np.float32), strengths, exactness.astype(np.float32)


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
