"""Losses. Pictures are batch x channel x height x width, in 0..1."""

import torch
from torch import Tensor
from torch.nn import functional


def squared_error(result: Tensor, target: Tensor) -> Tensor:
    """The mean for each picture."""
    return (result - target).square().mean((1, 2, 3))


def log_mse(result: Tensor, target: Tensor) -> Tensor:
    """The mean of log(MSE + floor): minus the PSNR, so light rain counts as much as heavy.

    The floor, at 45 dB, keeps nearly perfect crops from taking over.
    """
    return (squared_error(result, target) + 3e-5).log().mean()


def spatial_frequency(result: Tensor, target: Tensor) -> Tensor:
    """RSFormer's loss: Charbonnier + 0.04 * focal frequency.

    The latter is the mean of w * |F(result - target)|^2, with w the magnitude over its maximum.
    """
    difference = result - target
    charbonnier = (difference.square() + 1e-6).sqrt().mean()
    power = torch.view_as_real(torch.fft.fft2(difference, norm="ortho")).square().sum(-1)
    magnitude = power.detach().sqrt()
    focus = magnitude / magnitude.amax((2, 3), keepdim=True).clamp(min=1e-12)
    return charbonnier + 0.04 * (focus * power).mean()


def restraint(cleared: Tensor, seen: Tensor) -> Tensor:
    """For each photo of real fog, which has no truth: how far the result breaks three priors.

    Where nothing shows through, nothing should change. The overall colour should grow no stronger.
    Where something does show, its darkest values should be nearly black (the dark channel prior).
    """
    before, after = (functional.avg_pool2d(pictures, 16) for pictures in (seen, cleared))
    detail = (seen - functional.avg_pool2d(seen, 5, 1, 2, count_include_pad=False)).abs()
    empty = (-((functional.avg_pool2d(detail, 16).mean(1, keepdim=True) / 0.004) ** 2)).exp()
    casts = [
        functional.avg_pool2d(c - c.mean(1, keepdim=True), 2).norm(dim=1) for c in (before, after)
    ]
    darkest = -functional.max_pool2d(-cleared.amin(1, keepdim=True), 16)
    return (
        3 * (empty * (after - before).abs()).mean((1, 2, 3))
        + 3 * (casts[1] - 1.3 * casts[0]).relu().mean((1, 2))
        + 0.6 * ((1 - empty) * (darkest - 0.15).relu()).mean((1, 2, 3))
    )


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1e-6)


def psnr(result: Tensor, target: Tensor) -> Tensor:
    """For each picture, in dB, capped at 50."""
    return -10 * squared_error(result.clamp(0, 1), target).clamp(min=1e-5).log10()
