import json

import numpy as np
import pytest
from PIL import Image
from skimage import data

import weatherglass as wg


def test_segment_writes_a_map_and_an_overlay_and_resumes(run, save, clip, frames_of, tmp_path):
    photo, out = save("in/pad.jpg", data.rocket()), tmp_path / "out"
    clip("in/drive.mp4", [data.rocket()[:96, :128]] * 2)
    outcome = run("segment", photo.parent, "-o", out, "--json")
    assert json.loads(outcome.out.splitlines()[1])["classes"] == list(wg.CLASSES)
    np.testing.assert_array_equal(Image.open(out / "pad.png"), wg.segment(photo))
    assert Image.open(out / "pad.overlay.jpg").size == Image.open(photo).size
    assert len(frames_of(out / "drive.mp4")) == 2
    assert "2 skipped" in run("segment", photo.parent, "-o", out).err


def test_sky_is_found_above_the_ground():
    street = data.rocket()
    classes = wg.segment((255 * (street / 255) ** 0.4).astype(np.uint8))
    is_sky = classes == wg.CLASSES.index("sky")
    assert is_sky[:100].mean() > 0.4 > is_sky[-20:].mean()


@pytest.mark.parametrize("shape", [(1, 1), (3, 900, 4), (2100, 1300, 3)])
def test_a_map_has_its_picture_s_size(shape):
    assert wg.segment(np.zeros(shape, np.uint16)).shape == shape[:2]


def test_a_map_is_never_lossy_and_an_overlay_never_replaces_an_input(run, save, scene, tmp_path):
    photo, twin = save("a.jpg", scene), save("a.overlay.jpg", scene)
    before = twin.read_bytes()
    assert run("segment", photo, "-o", tmp_path / "map.jpg").status == 2
    assert "never overwritten" in run("segment", tmp_path, "-o", tmp_path, "--overwrite").err
    assert twin.read_bytes() == before
