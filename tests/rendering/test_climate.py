import pickle
from collections import Counter

import numpy as np
import pytest
from PIL import Image

import weatherglass as wg
from weatherglass.rendering.climate import dew_point_c, draw_blend


@pytest.fixture(scope="module")
def blends():
    rng = np.random.default_rng(0)
    return [draw_blend(rng) for _ in range(2000)]


def test_dew_point_agrees_with_the_tables():
    assert dew_point_c(20, 1) == pytest.approx(20)
    assert dew_point_c(20, 0.5) == pytest.approx(9.3, abs=0.1)


def test_blends_sum_to_one_and_cover_every_condition_and_size(blends):
    assert all(sum(b.values()) == pytest.approx(1) and min(b.values()) > 0 for b in blends)
    assert set(map(len, blends)) == {1, 2, 3, 4, 5, 6}
    counts = Counter(name for blend in blends for name in blend)
    assert min(counts[name] for name in wg.CONDITIONS) > 100


def test_conditions_keep_physical_company(blends):
    def together(*names):
        return sum(set(names) <= blend.keys() for blend in blends)

    assert together("extrasunny", "blizzard") == together("thunder", "frozen") == 0
    assert together("clear", "foggy") == 0
    assert together("thunder", "rain") > together("thunder") / 2
    assert together("rain", "snow") > 0


def test_the_transform_repeats_only_when_seeded(scene):
    transform = pickle.loads(pickle.dumps(wg.RandomWeather(["rain", "foggy"], (0.5, 0.8))))
    weather = transform.draw(3)
    assert weather.keys() <= {"rain", "foggy"}
    assert 0.5 <= max(weather.values()) <= 0.8
    np.testing.assert_array_equal(transform(scene, 3), wg.render(scene, weather, 3))
    assert not np.array_equal(transform(scene), transform(scene))
    assert isinstance(transform(Image.fromarray(scene)), Image.Image)


def test_the_transform_applies_as_often_as_asked():
    drawn = [bool(wg.RandomWeather(probability=0.3).draw(seed)) for seed in range(400)]
    assert np.mean(drawn) == pytest.approx(0.3, abs=0.06)


@pytest.mark.parametrize(
    "options", [{"conditions": "rain"}, {"conditions": ["hail"]}, {"strength": (0, 2)}]
)
def test_a_wrong_transform_is_refused_at_once(options):
    with pytest.raises(wg.WeatherglassError):
        wg.RandomWeather(**options)
