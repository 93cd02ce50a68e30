"""PSNR and SSIM of restored pictures, by the deraining papers' convention."""

from pathlib import Path

import numpy as np
from skimage.color import rgb2ycbcr
from skimage.metrics import structural_similarity

from weatherglass.errors import PictureError, WeatherglassError
from weatherglass.media.files import pictures_in
from weatherglass.media.pixels import Pixels, full_scale

LAYOUTS = (("input", "target"), ("rain", "norain"), ("synthetic", "gt"))
IDENTICAL_DB = 100  # stands in for infinity, which no mean or JSON can hold
SSIM_WINDOW = 11


def pair_folders(data: Path) -> tuple[Path, Path]:
    for inputs, targets in LAYOUTS:
        if (data / inputs).is_dir() and (data / targets).is_dir():
            return data / inputs, data / targets
    raise WeatherglassError(f"{data} needs two folders: {' or '.join(map('|'.join, LAYOUTS))}")


def by_stem(folder: Path) -> dict[str, Path]:
    """Pictures by their path in `folder` without the extension, which may differ within a pair."""
    found: dict[str, Path] = {}
    for path in pictures_in(folder):
        twin = found.setdefault(path.relative_to(folder).with_suffix("").as_posix(), path)
        if twin != path:
            raise WeatherglassError(f"{twin} and {path} differ only in extension: remove one")
    return found


def score(result: Pixels, truth: Pixels) -> dict[str, float]:
    """On RGB, and on the Y of MATLAB's YCbCr (16 to 235), both against a peak of 255."""
    if result.shape != truth.shape:
        sizes = [f"{p.shape[1]}x{p.shape[0]}" for p in (result, truth)]
        raise PictureError(f"it is {sizes[0]}, and its target is {sizes[1]}")
    if min(truth.shape[:2]) < SSIM_WINDOW:
        raise PictureError(f"SSIM needs at least {SSIM_WINDOW} pixels a side")
    rgb = [pixels / full_scale(pixels.dtype) for pixels in (result, truth)]
    luma = [rgb2ycbcr(pixels)[..., :1] / 255 for pixels in rgb]
    return {
        "psnr": _psnr(*rgb),
        "ssim": _ssim(*rgb),
        "psnr_y": _psnr(*luma),
        "ssim_y": _ssim(*luma),
    }


def _psnr(result: Pixels, truth: Pixels) -> float:
    """-10 log10(MSE), for values in 0..1."""
    return float(-10 * np.log10(max(np.mean((result - truth) ** 2), 10 ** (-IDENTICAL_DB / 10))))


def _ssim(result: Pixels, truth: Pixels) -> float:
    """Wang's: an 11x11 Gaussian window of sigma 1.5, averaged over the channels."""
    options = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}
    return float(structural_similarity(result, truth, data_range=1, channel_axis=2, **options))
