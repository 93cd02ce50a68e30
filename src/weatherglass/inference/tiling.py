"""Working through a large picture piece by piece, so that floats never fill memory."""

import math
from collections.abc import Callable, Iterator

import cv2
import numpy as np

from weatherglass.media.pixels import Pixels, from_float, to_float

TILE_SIDE = 1344  # without margins; 720p fits whole
BAND_PIXELS = 2**15  # small enough to stay in the processor's cache


def in_tiles(
    run: Callable[[Pixels], Pixels], rgb: Pixels, multiple: int, margin: int, side: int = TILE_SIDE
) -> Pixels:
    """Apply `run`, which takes `rgb`'s type and gives floats, with no seams.

    Tiles start on multiples, so that a network's strides fall as they do in the whole picture.
    """
    result = np.empty_like(rgb)
    height, width = rgb.shape[:2]
    for rows, outer_rows, inner_rows in _spans(height, multiple, margin, side):
        for columns, outer_columns, inner_columns in _spans(width, multiple, margin, side):
            tile = rgb[outer_rows, outer_columns]
            below, beside = (-length % multiple for length in tile.shape[:2])
            padded = cv2.copyMakeBorder(tile, 0, below, 0, beside, cv2.BORDER_REFLECT)
            result[rows, columns] = from_float(run(padded)[inner_rows, inner_columns], rgb.dtype)
    return result


def _spans(length: int, multiple: int, margin: int, side: int) -> Iterator[tuple[slice, ...]]:
    """Even spans: each one, the same with its margins, and its place within that."""
    step = math.ceil(length / math.ceil(length / side) / multiple) * multiple
    for start in range(0, length, step):
        stop, outer = min(start + step, length), max(start - margin, 0)
        yield slice(start, stop), slice(outer, stop + margin), slice(start - outer, stop - outer)


def in_bands(run: Callable[..., Pixels], rgb: Pixels, *maps: Pixels) -> Pixels:
    """Apply `run(floats, *maps)` pixel by pixel, with each map stretched over the picture."""
    result = np.empty_like(rgb)
    height, width = rgb.shape[:2]
    step = max(1, BAND_PIXELS // width)
    for top in range(0, height, step):
        band = rgb[top : top + step]
        stretched = [_stretch(coarse, height, width, top, len(band)) for coarse in maps]
        result[top : top + step] = from_float(run(to_float(band), *stretched), rgb.dtype)
    return result


def _stretch(coarse: Pixels, height: int, width: int, top: int, count: int) -> Pixels:
    """`count` rows from `top` of the map's bilinear enlargement to height x width."""
    places = ((np.arange(top, top + count) + 0.5) * len(coarse) / height - 0.5).clip(
        0, len(coarse) - 1
    )
    above = places.astype(int)
    upper, lower = coarse[above], coarse[np.minimum(above + 1, len(coarse) - 1)]
    rows = upper + (lower - upper) * (places - above).astype(np.float32)[:, None, None]
    return cv2.resize(rows, (width, count), interpolation=cv2.INTER_LINEAR)
