"""Pictures side by side, for looking at."""

from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from weatherglass.media.pictures import Picture
from weatherglass.media.pixels import Pixels


def side_by_side(panels: Mapping[str, Pixels]) -> Pixels:
    """RGB pictures of one height in a row, as uint8, each with its key as a caption."""
    images = [Picture(rgb).to_image() for rgb in panels.values()]
    height = images[0].height
    gap, text_px = max(2, height // 100), max(10, height // 24)
    sheet = Image.new("RGB", (sum(image.width + gap for image in images) - gap, height), "white")
    draw, font, left = ImageDraw.Draw(sheet), ImageFont.load_default(text_px), 0
    for caption, image in zip(panels, images, strict=True):
        sheet.paste(image, (left, 0))
        corner = (left + text_px // 2, text_px // 3)
        draw.text(
            corner, caption, "white", font, stroke_width=1 + text_px // 12, stroke_fill="black"
        )
        left += image.width + gap
    return np.asarray(sheet)
