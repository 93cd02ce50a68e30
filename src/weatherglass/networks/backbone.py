"""A timm network as a source of feature maps."""

import logging
from typing import Any

import timm
import torch
from torch import Tensor, nn


class Backbone(nn.Module):
    """The last `levels` feature maps, finest first, with the input normalised as timm asks."""

    mean: Tensor
    std: Tensor

    def __init__(self, name: str, levels: int, pretrained: bool, **options: Any) -> None:
        super().__init__()
        logging.getLogger("timm").setLevel(logging.ERROR)  # it warns of the classifier left out
        self.body = timm.create_model(
            name, pretrained, features_only=True, out_indices=tuple(range(-levels, 0)), **options
        )
        self.channels: list[int] = self.body.feature_info.channels()
        self.channels_last = getattr(self.body, "output_fmt", None) == "NHWC"
        for key in ("mean", "std"):
            self.register_buffer(key, torch.tensor(self.body.pretrained_cfg[key]).view(1, 3, 1, 1))

    def forward(self, pictures: Tensor) -> list[Tensor]:
        maps = self.body((pictures - self.mean) / self.std)
        return [level.permute(0, 3, 1, 2) for level in maps] if self.channels_last else maps
