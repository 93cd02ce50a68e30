"""The restorer's whole-picture part: what is there to remove, and the shape of any fog."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from weatherglass.conditions import REMOVABLE
from weatherglass.networks.backbone import SIDE_MULTIPLE, Backbone, convolution
from weatherglass.rendering.air import LINEAR_LIGHT

# Below this, undoing fog would show noise and banding rather than the scene.
LEAST_TRANSMISSION = 0.15


@dataclass(frozen=True)
class ScoutSettings:
    backbone: str = "mobilenetv3_large_100.ra_in1k"
    side: int = 224
    width: int = 48

    def __post_init__(self) -> None:
        if self.side % SIDE_MULTIPLE:
            raise ValueError(f"side must be a multiple of {SIDE_MULTIPLE}")


class Survey(NamedTuple):
    presence_logit: Tensor  # batch x (rain, snow, fog)
    transmission: Tensor  # batch x 1 x height x width
    airlight: Tensor  # batch x 3 x height/32 x width/32
    linearity: Tensor  # batch x 1 x 1 x 1, as in `rendering.air`


def _enlarge(maps: Tensor, factor: float) -> Tensor:
    return functional.interpolate(maps, scale_factor=factor, mode="bilinear")


class Scout(nn.Module):
    def __init__(self, settings: ScoutSettings, pretrained: bool = False) -> None:
        super().__init__()
        self.settings = settings
        self.backbone = Backbone(settings.backbone, 3, pretrained)
        fine, middle, coarse = self.backbone.channels
        width = settings.width
        self.presence = nn.Sequential(nn.Dropout(0.1), nn.Linear(coarse, len(REMOVABLE)))
        self.levels = nn.Sequential(convolution(9, width, 1), convolution(width, width, 1))
        self.context = nn.Sequential(nn.Linear(coarse + 2 * width, 4 * width), nn.ReLU())
        self.air = nn.Linear(4 * width, 4)
        self.guidance = nn.Linear(4 * width, width)
        self.lateral = nn.ModuleList(convolution(c, width, 1) for c in (fine, middle, coarse))
        self.merge = nn.ModuleList(convolution(width, width) for _ in range(4))
        self.glow = nn.Conv2d(width, 3, 1)
        self.slopes = nn.Conv2d(width, 4, 3, padding=1, padding_mode="replicate")
        for head in (self.glow, self.slopes):
            nn.init.zeros_(head.weight)

    def forward(self, views: Tensor) -> Survey:
        fine, middle, coarse = self.backbone(views)
        summary = coarse.mean((2, 3))
        # A pretrained backbone has learned to ignore exposure, but fog shows in the darkest,
        # mean and brightest values of a patch.
        centred = views - 0.5
        extremes = [-functional.max_pool2d(-centred, 8), functional.max_pool2d(centred, 8)]
        levels = self.levels(torch.cat([*extremes, functional.avg_pool2d(centred, 8)], 1))
        context = self.context(torch.cat([summary, levels.mean((2, 3)), levels.amax((2, 3))], 1))

        features = self.lateral[2](coarse) + functional.avg_pool2d(levels, 4)
        features = self.merge[3](features + self.guidance(context)[:, :, None, None])
        air = self.air(context).float()[:, :, None, None]
        airlight = 1.05 * (air[:, :3] + self.glow(features).float() + 1).sigmoid()
        features = self.merge[2](_enlarge(features, 2) + self.lateral[1](middle))
        features = self.merge[1](_enlarge(features, 2) + self.lateral[0](fine) + levels)

        # Transmission is locally linear in colour, so that it steps at edges and leaves no halo.
        slopes = _enlarge(self.slopes(self.merge[0](features)).float(), 8)
        logit = (slopes[:, :3] * centred).sum(1, keepdim=True) + slopes[:, 3:]
        transmission = LEAST_TRANSMISSION + (1 - LEAST_TRANSMISSION) * logit.sigmoid()
        linearity = LINEAR_LIGHT * air[:, 3:].sigmoid()
        return Survey(self.presence(summary).float(), transmission, airlight, linearity)
