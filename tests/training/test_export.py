import numpy as np
import pytest
import torch

import weatherglass as wg
from weatherglass.media.pixels import to_batch
from weatherglass.training import export
from weatherglass.training.weights import read_weights


def test_an_estimator_goes_from_recipe_to_answers_and_back(run, recipes, scene, tmp_path):
    assert run("train", recipes["estimator"], "-o", tmp_path / "run", "--device=cpu").status == 0
    assert run("export", tmp_path / "run", "-o", tmp_path / "mine.onnx").status == 0
    trained = read_weights(tmp_path / "run")["estimator"]
    stored = read_weights(tmp_path / "mine.onnx")["estimator"]
    torch.testing.assert_close(stored.state, trained.state, rtol=0, atol=0)

    view = scene[:64, :64]
    expected = trained.network().eval().report(torch.from_numpy(to_batch([view])))[0][0]
    conditions = wg.Estimator.load(tmp_path / "mine.onnx")(view).conditions.values()
    np.testing.assert_allclose([c.probability for c in conditions], expected.detach(), atol=2e-4)


@pytest.fixture
def runs(run, recipes, tmp_path):
    for task in ("scout", "cleaner"):
        run("train", recipes[task], "-o", tmp_path / task, "--device=cpu")
    return tmp_path / "scout", tmp_path / "cleaner"


def test_a_new_scout_is_joined_with_the_shipped_cleaner(run, runs, scene, tmp_path):
    outcome = run("export", runs[0], "-o", tmp_path / "mine.onnx")
    assert "The cleaner is the shipped model's" in outcome.err
    rainy, mine = wg.render(scene, {"rain": 0.6}, seed=1), wg.Restorer.load(tmp_path / "mine.onnx")
    np.testing.assert_array_equal(mine(rainy, "rain"), wg.restore(rainy, "rain"))
    assert not np.array_equal(mine(rainy, "fog"), wg.restore(rainy, "fog"))


def test_a_model_that_differs_from_the_network_is_not_written(run, runs, monkeypatch, tmp_path):
    store = export._store

    def store_wrongly(model, found):
        found["cleaner"].state["head.bias"] += 0.5
        store(model, found)

    monkeypatch.setattr(export, "_store", store_wrongly)
    outcome = run("export", *runs, "-o", tmp_path / "mine.onnx")
    assert "differs from the trained network" in outcome.err
    assert not (tmp_path / "mine.onnx").exists()
