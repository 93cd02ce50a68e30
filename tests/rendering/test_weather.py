from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import weatherglass as wg
from weatherglass.rendering.air import unveil, veil
from weatherglass.rendering.geometry import guess_depth
from weatherglass.rendering.particles import Layer, draw
from weatherglass.rendering.weather import RENDERED


@pytest.mark.parametrize("name", RENDERED)
def test_strength_runs_from_nothing_upwards(scene, name):
    renders = [wg.render(scene, {name: strength}, seed=1) for strength in (0, 0.2, 0.5, 1)]
    changes = [np.abs(picture.astype(int) - scene).mean() for picture in renders]
    assert 0 == changes[0] < changes[1] < changes[2] < changes[3]


def test_conditions_differ_from_each_other(scene, psnr):
    renders = [wg.render(scene, {name: 1}, seed=1) for name in RENDERED]
    assert max(psnr(a, b) for a, b in combinations(renders, 2)) < 38


def test_a_seed_fixes_the_picture_whatever_the_order(scene):
    first = wg.render(scene, {"rain": 0.5, "foggy": 0.3}, seed=1)
    assert np.array_equal(first, wg.render(scene, {"foggy": 0.3, "rain": 0.5}, seed=1))
    assert not np.array_equal(first, wg.render(scene, {"rain": 0.5, "foggy": 0.3}, seed=2))


@given(st.integers(1, 70), st.integers(1, 70), st.integers(0, 2**32), st.floats(0, 1))
def test_any_size_renders_within_range(height, width, seed, strength):
    picture = np.full((height, width, 3), 0.3, np.float32)
    result = wg.render(picture, dict.fromkeys(RENDERED, strength), seed)
    assert (result.shape, result.dtype) == (picture.shape, picture.dtype)
    assert 0 <= result.min() <= result.max() <= 1


@pytest.mark.parametrize(
    ("weather", "message"),
    [
        ({"fogy": 1}, "did you mean 'foggy'"),
        ({"rain": 1.5}, "between 0 and 1"),
        ({"rain": np.nan}, "between"),
    ],
)
def test_wrong_weather_is_refused(scene, weather, message):
    with pytest.raises(wg.WeatherglassError, match=message):
        wg.render(scene, weather)


def test_fog_follows_a_depth_map():
    picture = np.tile(np.array([[0], [200]], np.uint8), (20, 60))
    depth = np.repeat(np.array([[0, 255]], np.uint8), 30, axis=1)
    dark_rows = wg.render(picture, {"foggy": 0.8}, seed=0, depth=depth)[::2]
    assert dark_rows[:, :25].mean() + 80 < dark_rows[:, 35:].mean()


def test_sky_is_farther_than_the_ground():
    picture = np.random.default_rng(0).random((100, 100, 3), np.float32) * 0.4
    picture[:40] = (0.5, 0.7, 0.95)
    depth = guess_depth(picture)
    assert depth[10].mean() > depth[55].mean() > depth[95].mean()


@given(st.floats(0.05, 1), st.floats(0.2, 1), st.floats(0, 0.9))
def test_unveil_undoes_veil(transmission, airlight, linearity):
    scene, fog = np.linspace(0, 1, 9), (transmission, airlight, linearity)
    np.testing.assert_allclose(unveil(veil(scene, *fog), *fog), scene, atol=1e-9)


@pytest.mark.parametrize(("angle", "along"), [(0, 0), (90, 1), (-90, 1)])
def test_streaks_lie_along_their_angle(angle, along):
    layer = draw(Layer(0.2, 30, 0.6, 0.5, angle), 90, 120, np.random.default_rng(0))
    steps = [np.abs(np.diff(layer, axis=axis)).mean() for axis in (along, 1 - along)]
    assert 4 * steps[0] < steps[1]
