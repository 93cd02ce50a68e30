import numpy as np
import pytest
from PIL import Image
from skimage import data

import weatherglass as wg

NETWORKS = {
    "cleaner": "widths = [16, 16]\nencoder_blocks = [1, 1]\ndecoder_blocks = [1]",
    "scout": 'backbone = "test_efficientnet"\nside = 64\nwidth = 8',
    "estimator": 'backbone = "test_efficientnet"\nside = 64\nsummary_width = 16',
}


@pytest.fixture(scope="session")
def recipes(tmp_path_factory):
    """A tiny recipe for each task, over a small folder of scenes and labelled photos."""
    root = tmp_path_factory.mktemp("data")
    rows = ["path,rain,fog"]
    for folder in ("scenes", "photos", "pairs/input", "pairs/target"):
        (root / folder).mkdir(parents=True)
    sources = [data.astronaut(), data.rocket(), data.chelsea()]
    for number in range(12):
        crop = sources[number % 3][10 * number :, 20 * number :][:128, :160]
        Image.fromarray(crop).save(root / f"scenes/{number}.png")
        Image.fromarray(crop).save(root / f"pairs/target/{number}.png")
        Image.fromarray(wg.render(crop, {"rain": 1}, number)).save(
            root / f"pairs/input/{number}.png"
        )
        wet = number % 2
        Image.fromarray(wg.render(crop, {"rain": wet}, number)).save(root / f"photos/{number}.jpg")
        rows.append(f"{number}.jpg,{wet},{'' if wet else 0}")
    (root / "photos/labels.csv").write_text("\n".join(rows))
    for task, network in NETWORKS.items():
        (root / f"{task}.toml").write_text(
            f"""
            task = "{task}"
            data = '{root}'
            scenes = ["scenes"]
            photos = ["photos"]
            labels = "photos/labels.csv"
            pretrained = false
            steps = 6
            batch_size = 4
            crop_side = 32
            validate_every = 3
            validation_samples = 12
            validation_share = 0.25
            [network]
            {network}
            """
        )
    (root / "rsformer.toml").write_text(
        f"""
        task = "cleaner"
        data = '{root}'
        pairs = ["pairs"]
        augment = "randaugment"
        loss = "spatial-frequency"
        optimizer = "adam"
        schedule = "cosine"
        epochs = 2
        batch_size = 2
        crop_side = 32
        validation_samples = 4
        validation_share = 0.25
        network = {{ preset = "tiny", blocks = [1, 1] }}
        """
    )
    for folder in ("streets/images", "streets/labels"):
        (root / folder).mkdir(parents=True)
    for number in range(6):
        street, classes = (
            sources[2][:64, 30 * number :][:, :96] // 2,
            np.full((64, 96), 3, np.uint8),
        )
        street[: 16 + 6 * number], classes[: 16 + 6 * number] = (170, 210, 255), 0
        Image.fromarray(street).save(root / f"streets/images/{number}.png")
        Image.fromarray(classes).save(root / f"streets/labels/{number}.png")
    (root / "segmenter.toml").write_text(
        f"""
        task = "segmenter"
        data = '{root}'
        class_maps = ["streets"]
        pretrained = false
        augment = "weather"
        batch_size = 4
        crop_side = 64
        validation_samples = 8
        validation_share = 0.3
        [network]
        encoder = "tu-test_efficientnet"
        options = {{ decoder_segmentation_channels = 8 }}
        side = 64
        """
    )
    return {name: root / f"{name}.toml" for name in (*NETWORKS, "rsformer", "segmenter")}
