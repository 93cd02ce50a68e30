"""MeFormer (Bi, You and Gevers): a token for each condition, with a Gaussian latent on each."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.distributions import Normal, kl_divergence
from torch.nn import functional

from weatherglass.conditions import CONDITIONS
from weatherglass.networks.backbone import Backbone

GRID = 7  # feature maps are resampled to this side, so that pictures of any size fit


@dataclass(frozen=True)
class MeFormerSettings:
    backbone: str = "tf_efficientnet_b0.ns_jft_in1k"
    backbone_options: dict[str, Any] = field(default_factory=dict)
    side: int = 224
    summary_width: int = 640
    latent_size: int = 16
    dropout: float = 0.1


class Estimates(NamedTuple):
    """Each is batch x condition."""

    presence_logit: Tensor
    strength: Tensor
    error: Tensor  # the predicted absolute error of `strength`
    divergence: Tensor | None  # KL(posterior || prior), where the true strengths were given


class PerCondition(nn.Module):
    """A separate linear layer for each condition, on batch x condition x feature."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(
            torch.randn(len(CONDITIONS), inputs, outputs) / (3 * inputs) ** 0.5
        )
        self.bias = nn.Parameter(torch.zeros(len(CONDITIONS), outputs))

    def forward(self, rows: Tensor) -> Tensor:
        return (rows.transpose(0, 1) @ self.weight).transpose(0, 1) + self.bias


class FeatureEmbedding(nn.Module):
    """MFE (Eq. 18 to 21): one encoder layer over the channels' rows and the conditions' tokens.

    Only the tokens' rows are used afterwards, so only they ask queries: the result is the same.
    The layer is blind to the order of its rows, hence an embedding for each channel.
    """

    def __init__(self, channels: int, summary_width: int, dropout: float) -> None:
        super().__init__()
        width = GRID * GRID
        self.tokens = nn.Parameter(0.5 * torch.randn(len(CONDITIONS), width))
        self.channel_embedding = nn.Parameter(0.5 * torch.randn(channels, width))
        self.from_summary = nn.Linear(summary_width, len(CONDITIONS) * width)
        self.norm = nn.LayerNorm(width)
        self.query, self.key, self.value = (nn.Linear(width, width) for _ in range(3))
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 4 * width),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(4 * width, width),
        )

    def forward(self, features: Tensor, summary: Tensor) -> Tensor:
        grid = functional.interpolate(features, (GRID, GRID), mode="bilinear")
        tokens = self.tokens + self.from_summary(summary).view(-1, *self.tokens.shape)
        rows = self.norm(torch.cat([tokens, grid.flatten(2) + self.channel_embedding], 1))
        affinity = self.query(rows[:, : len(CONDITIONS)]) @ self.key(rows).transpose(1, 2)
        tokens = tokens + (affinity / GRID).softmax(-1) @ self.value(rows)
        return tokens + self.feed_forward(tokens)


class Latent(nn.Module):
    """PUL's prior or posterior (Eq. 15, 16): a diagonal Gaussian's mean and sigma."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            PerCondition(GRID * GRID, 64),
            nn.ReLU(),
            PerCondition(64, 32),
            nn.ReLU(),
            PerCondition(32, 2 * size),
        )

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        mean, spread = self.layers(tokens).float().chunk(2, -1)
        return mean, functional.softplus(spread) + 1e-3


class MeFormer(nn.Module):
    """One model for both of the paper's tracks: whether a condition is there, and how strongly."""

    calibration: Tensor

    def __init__(self, settings: MeFormerSettings, pretrained: bool = False) -> None:
        super().__init__()
        self.settings = settings
        self.backbone = Backbone(settings.backbone, 1, pretrained, **settings.backbone_options)
        channels, width = self.backbone.channels[0], settings.summary_width
        self.summarise = nn.Sequential(
            nn.Conv2d(channels, width, 1, bias=False),
            nn.BatchNorm2d(width),
            nn.ReLU(),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Dropout(settings.dropout),
        )
        self.embed = FeatureEmbedding(channels, width, settings.dropout)
        self.prior, self.posterior = Latent(settings.latent_size), Latent(settings.latent_size)
        self.head = PerCondition(GRID * GRID + settings.latent_size, 2)
        self.error_head = nn.Sequential(
            PerCondition(GRID * GRID + settings.latent_size + 2, 32), nn.ReLU(), PerCondition(32, 1)
        )
        # Rows: the presence logit's slope and offset, and the error's scale.
        neutral = torch.tensor([[1.0], [0.0], [1.0]])
        self.register_buffer("calibration", neutral.repeat(1, len(CONDITIONS)))

    def forward(self, pictures: Tensor, true_strength: Tensor | None = None) -> Estimates:
        (features,) = self.backbone(pictures)
        tokens = self.embed(features, self.summarise(features)).float()
        mean, sigma = self.prior(tokens)
        latent = mean + sigma * torch.randn_like(sigma) if self.training else mean
        logits = self.head(torch.cat([tokens, latent], -1)).float()
        evidence = torch.cat([tokens, sigma, logits.sigmoid()], -1).detach()
        error = (self.error_head(evidence)[..., 0].float() - 3).sigmoid()
        divergence = None
        if true_strength is not None:
            informed = self.posterior(tokens + true_strength[..., None])
            # Validating the arguments would wait for the GPU at every step.
            pair = [Normal(m, s, validate_args=False) for m, s in (informed, (mean, sigma))]
            divergence = kl_divergence(*pair).sum(-1)
        return Estimates(logits[..., 0], logits[..., 1].sigmoid(), error, divergence)

    def report(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Calibrated probability, strength and uncertainty."""
        estimates = self(pictures)
        slope, offset, error_scale = self.calibration.unbind()
        probability = (estimates.presence_logit * slope + offset).sigmoid()
        return probability, estimates.strength, (estimates.error * error_scale).clamp(max=1)
