"""A stormy picture to try things on."""

from pathlib import Path

from weatherglass.media.pictures import Picture, read
from weatherglass.rendering.pictures import render_picture

SCENE = Path(__file__).with_name("sample-scene.jpg")  # SpaceX's DSCOVR launch, in the public domain
WEATHER = {"rain": 0.8, "foggy": 0.3}


def stormy_sample() -> Picture:
    return render_picture(Picture(read(SCENE).rgb), WEATHER, seed=1)
