import numpy as np
import pytest

import weatherglass as wg
from weatherglass.watch.addresses import parse_cameras, slug
from weatherglass.watch.state import Tracker


@pytest.fixture(scope="module")
def estimator():
    return wg.Estimator.load()


def noisy(view, seed):
    rng = np.random.default_rng(seed)
    return (
        (view * rng.normal(1, 0.02) + rng.normal(0, 4, view.shape[:2])[..., None])
        .clip(0, 255)
        .astype(np.uint8)
    )


def test_a_noisy_feed_on_the_very_line_does_not_flap(estimator, views):
    def fog(strength):
        return wg.render(views["dry"], {"foggy": strength}, seed=1)

    low, high = 0, 0.8
    for _ in range(9):
        view = fog(middle := (low + high) / 2)
        votes = sum("foggy" in estimator(noisy(view, seed)).present for seed in range(5))
        low, high = (low, middle) if votes > 2 else (middle, high)
    feed, tracker = [noisy(fog(low), seed) for seed in range(30)], Tracker(estimator, 99)
    raw = ["foggy" in estimator(rgb).present for rgb in feed]
    steady = ["foggy" in tracker.see(rgb, now).present for now, rgb in enumerate(feed)]
    assert np.diff(steady).sum() <= 1 < np.diff(raw).sum()


def test_one_odd_frame_or_lost_request_is_no_news(estimator, views):
    tracker = Tracker(estimator, 99)
    usual = tracker.see(views["dry"], 0)
    assert tracker.lose("timed out") is None
    assert tracker.see(views["snow"], 1) == usual
    assert tracker.see(0 * views["dry"], 2) is None
    assert tracker.see(views["dry"], 3) == usual


@pytest.mark.parametrize("level", [0, 8, 128])
def test_a_black_or_blank_feed_is_no_weather(estimator, level):
    frame, tracker = np.full((240, 320, 3), level, np.uint8), Tracker(estimator, 99)
    frame[5:12, 5:90] = 255 if level < 20 else level  # the camera's clock
    state = [tracker.see(frame, now) for now in range(2)][-1]
    assert (state.status, state.present) == ("black", set())


def test_a_frozen_feed_is_no_weather_but_a_slow_camera_is_not_frozen(estimator, views):
    tracker = Tracker(estimator, 5)
    assert [tracker.see(views["snow"], now) for now in (0, 6, 7)][-1].status == "frozen"
    assert "snow" in tracker.see(noisy(views["snow"], 1), 60).present
    assert [tracker.see(noisy(views["snow"], 1), now) for now in (118, 119)][-1].status == "ok"


def test_an_infrared_frame_is_not_fog(estimator, views):
    grey = np.repeat(wg.render(views["dry"], {"foggy": 1}, seed=1)[..., 1:2], 3, 2)
    assert "foggy" in estimator(grey).present
    state = Tracker(estimator, 99).see(grey, 0)
    assert (state.infrared, state.present & {"foggy", "smog", "overcast"}) == (True, set())


def test_a_camera_s_name_holds_no_secret_and_is_its_own(tmp_path):
    urls = ["rtsp://me:secret@cam:554/user=me&password=secret", "http://cam:554/a.jpg?pwd=secret"]
    cameras = parse_cameras([*urls, "Øvre tak=http://cam/", "0", str(tmp_path)])
    assert [c.name for c in cameras] == [
        "cam:554",
        "cam:554 (2)",
        "Øvre tak",
        "device 0",
        tmp_path.name,
    ]
    assert "secret" not in repr(cameras)
    assert slug("屋根") != slug("道路")


@pytest.mark.parametrize(
    "arguments",
    [
        ["rtsp://me:12/secret@127.0.0.1/"],
        ["http://me:secret#@127.0.0.1/"],
        ["me:secret@127.0.0.1/stream"],
        ["ftp://me:secret@127.0.0.1/"],
        [".", "--mqtt", "me:secret@127.0.0.1"],
    ],
)
def test_a_wrong_address_is_refused_without_being_repeated(run, arguments):
    outcome = run("watch", *arguments)
    assert (outcome.status, "URL" in outcome.err, "secret" in outcome.err) == (2, True, False)
