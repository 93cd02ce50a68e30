"""How far away each part of a picture is, guessed from its sky and its horizon."""

import cv2
import numpy as np

from weatherglass.media.pixels import Pixels, luminance, resize

WORKING_SIDE = 64


def guess_depth(scene: Pixels) -> Pixels:
    """Relative depth, height x width: 0 at the camera, 1 at the sky."""
    small = resize(scene, WORKING_SIDE, WORKING_SIDE)
    grey = luminance(small)
    edges = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    blueness = small[..., 2] - small[..., 0]
    sky = ((grey + 1.5 * blueness - 0.35) * 5).clip(0, 1) * (1.6 - 9 * edges).clip(0, 1)
    # Sky hangs from the top edge. Closing lets it pass behind wires and thin branches.
    sky = cv2.morphologyEx(sky, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    sky = cv2.dilate(np.minimum.accumulate(sky, axis=0), np.ones((3, 3), np.uint8))

    horizon = float(np.clip(sky.mean(axis=0).max(), 0.3, 0.7))
    rows = np.linspace(0, 1, WORKING_SIDE, dtype=np.float32)[:, None]
    below = ((rows - horizon) / (1 - horizon)).clip(0, 1)
    ground = 0.7 / (1 + 3.5 * below)  # a plane's distance falls as one over the drop
    return follow_edges(ground + sky * (1 - ground), scene)


def follow_edges(coarse: Pixels, scene: Pixels) -> Pixels:
    """Enlarge a 0..1 map so that it steps where the scene does (He and Sun's guided filter)."""
    guide = luminance(scene)
    small = resize(guide, *coarse.shape)

    def mean(plane: Pixels) -> Pixels:
        return cv2.blur(plane, (7, 7))

    level, centre = mean(coarse), mean(small)
    slope = (mean(small * coarse) - centre * level) / (mean(small * small) - centre**2 + 2e-3)
    offset = level - slope * centre
    fine = resize(mean(slope), *guide.shape) * guide + resize(mean(offset), *guide.shape)
    return fine.clip(0, 1)
