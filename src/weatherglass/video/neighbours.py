"""Mending the cleaner's mistakes from the frames before and after.

A streak or a flake lasts one frame, is brighter than the scene, and is thin. What shows in all
three frames is the scene.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from weatherglass.media.pixels import (
    Pixels,
    from_float,
    luminance,
    resize,
    shrink_to,
    spread,
    to_float,
    to_type,
)

FLOW_SIDE = 320
WIDEST_PARTICLE = 1 / 70  # of the longer side; anything wider is a thing that moves
FIT_WINDOW, FIT = 15, 0.1  # the neighbours count where they differ from each other by less


@dataclass
class Cleaned:
    seen: Pixels
    rgb: Pixels

    @cached_property
    def greys(self) -> Pixels:
        """As cleaned, and as seen."""
        return to_float(cv2.merge([luminance(self.rgb), luminance(self.seen)]))

    @cached_property
    def small(self) -> Pixels:
        return to_type(shrink_to(luminance(self.rgb), FLOW_SIDE), np.uint8)


def fuse(frame: Cleaned, first: Cleaned, second: Cleaned) -> Pixels:
    if min(frame.small.shape) < 32:  # too small to follow
        return frame.rgb
    planes = (frame.greys, _aligned(first, frame), _aligned(second, frame))
    (grey, one, other), seen = zip(*map(cv2.split, planes), strict=True)
    misfit = cv2.blur(cv2.absdiff(one, other), (FIT_WINDOW, FIT_WINDOW))
    trust = (1.5 - misfit / FIT).clip(0, 1)
    excess = np.maximum(grey - np.maximum(one, other) - misfit / 2, 0)
    side = 2 * round(WIDEST_PARTICLE * max(grey.shape) / 2) + 3
    thin, broad = (
        cv2.morphologyEx(plane, kind, np.ones((side, side), np.uint8))
        for plane, kind in ((grey, cv2.MORPH_TOPHAT), (excess, cv2.MORPH_OPEN))
    )
    missed = np.minimum(excess - broad, thin)
    # Dense rain is over most pixels in all three frames, so only what stands out from it is lost.
    usual = cv2.blur(seen[0] - grey, (FIT_WINDOW, FIT_WINDOW))
    lost = np.maximum(np.minimum.reduce(seen) - grey - 0.8 * usual, 0)
    less, more = (spread(from_float(part * trust, frame.rgb.dtype)) for part in (missed, lost))
    return cv2.add(cv2.subtract(frame.rgb, less), more)


def _aligned(other: Cleaned, frame: Cleaned) -> Pixels:
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    flow.setFinestScale(1)
    height, width = frame.rgb.shape[:2]
    places = resize(flow.calc(frame.small, other.small, None), height, width)
    places *= width / frame.small.shape[1]
    method = cv2.INTER_CUBIC | cv2.WARP_RELATIVE_MAP
    return cv2.remap(other.greys, places, None, method, borderMode=cv2.BORDER_REPLICATE)
