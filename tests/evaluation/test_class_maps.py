import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.metrics import jaccard_score

import weatherglass as wg
from weatherglass.classes import CITYSCAPES, IGNORED
from weatherglass.evaluation.class_maps import find_frames
from weatherglass.evaluation.segmentation import Scale, confusion, score

PICTURE = np.full((4, 6, 3), 90, np.uint8)


def columns(*values):
    return np.tile(np.array(values, np.uint8), (4, 1))


def names_in(found, frame, model=wg.CLASSES):
    scale = Scale.between(found.classes, model)
    return [
        (*scale.classes, None)[min(v, len(scale.classes))] for v in frame.read(scale.of_truth)[1][0]
    ]


def test_acdc_gives_each_frame_its_weather_and_leaves_out_the_references(save, tmp_path):
    for kind in ("fog", "night", "rain", "snow"):
        for split in ("train", "val", "val_ref"):
            stem = f"{kind}/{split}/GOPR0475/GOPR0475_frame_000041"
            save(f"rgb_anon/{stem}_rgb_anon.png", PICTURE)
            save(f"gt/{stem}_gt_labelTrainIds.png", columns(0, 1, 10, 13, 15, 255))
            save(f"gt/{stem}_gt_labelColor.png", PICTURE)
    found = find_frames(tmp_path)
    assert [frame.weather for frame in found.frames] == ["fog", "night", "rain", "snow"]
    assert {frame.picture.parts[-3] for frame in found.frames} == {"val"}
    assert {frame.picture.parts[-3] for frame in find_frames(tmp_path, "train").frames} == {"train"}
    assert names_in(found, found.frames[0]) == ["road", "pavement", "sky", "car", "car", None]
    assert names_in(found, found.frames[0], [*CITYSCAPES])[1::3] == ["sidewalk", "bus"]


def test_cityscapes_label_ids_become_training_ids(save, tmp_path):
    save("leftImg8bit/val/lindau/lindau_000000_000019_leftImg8bit.png", PICTURE)
    save("gtFine/val/lindau/lindau_000000_000019_gtFine_labelIds.png", columns(7, 8, 23, 26, 24, 0))
    found = find_frames(tmp_path)
    assert names_in(found, *found.frames) == ["road", "pavement", "sky", "car", "pedestrian", None]


@pytest.mark.parametrize(
    "folders", [("images", "labels"), ("test", "testannot"), ("val/Images", "val/Labels")]
)
def test_camvid_in_each_of_its_layouts(save, tmp_path, folders):
    save(f"{folders[0]}/a.jpg", PICTURE)
    save(f"{folders[1]}/a.png", columns(0, 1, 3, 8, 10, 11))
    found = find_frames(tmp_path)
    assert names_in(found, *found.frames) == ["sky", "building", "road", "car", "cyclist", None]


def test_a_list_of_names_as_an_editor_saves_it(save, tmp_path):
    save("images/a.png", PICTURE)
    save("labels/a.png", columns(0, 1, 1, 0, 2, 255))
    (tmp_path / "classes.txt").write_bytes(b"\xef\xbb\xbfRoad \r\nSky\r\n\r\n")
    found = find_frames(tmp_path)
    assert names_in(found, *found.frames) == ["road", "sky", "sky", "road", None, None]
    with pytest.raises(wg.WeatherglassError, match="not the model's"):
        Scale.between(["water"], wg.CLASSES)


@given(*[arrays(np.uint8, (5, 7), elements=st.integers(0, 3))] * 2)
def test_miou_is_the_mean_jaccard_index_of_the_known_pixels(truth, result):
    truth[0] = IGNORED
    figures = score([("fair", confusion(truth, result, 4))], "abcd")
    expected = jaccard_score(truth[1:].ravel(), result[1:].ravel(), average="macro")
    assert figures["miou"] == pytest.approx(expected)


def test_evaluate_segment_scores_by_class_and_weather_and_names_bad_maps(
    run, save, scene, tmp_path
):
    small = scene[::4, ::4]
    maps = {"good": wg.segment(small), "colours": small, "size": columns(1), "alone": None}
    for name, class_map in maps.items():
        save(f"images/{name}.png", small)
        if class_map is not None:
            save(f"labels/{name}.png", class_map)
    outcome = run("evaluate", "segment", tmp_path, "--json", "--render", "--report", tmp_path / "r")
    figures = json.loads(outcome.out)
    assert list(figures["by_weather"]) == ["fair", "fog", "night", "rain", "snow"]
    assert figures["by_weather"]["fair"]["miou"] == 1 > figures["miou"] > 0
    assert (outcome.status, list(figures["by_class"])) == (1, list(wg.CLASSES))
    assert all(cause in outcome.err for cause in ("holds colours", "another size", "unpaired"))
    assert (tmp_path / "r/contact-sheet.png").is_file()
    assert "pedestrian" in run("evaluate", "segment", tmp_path, "--restore").out
