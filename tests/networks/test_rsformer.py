from typing import get_args

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from weatherglass.networks.resampling import Sampling
from weatherglass.training.weights import build

ABLATIONS = [{"mixer": name} for name in ("identity", "transposed-attention")]
ABLATIONS += [{"sampling": name} for name in get_args(Sampling)]


def tiny(**changes):
    torch.manual_seed(0)
    network = build("cleaner", {"preset": "tiny", "layer_scale": 1, **changes})
    torch.nn.init.normal_(network.head.weight, std=0.1)
    return network


def test_the_paper_preset_has_the_published_size_and_cost():
    network = build("cleaner", {"preset": "paper"})
    assert sum(p.numel() for p in network.parameters()) == 25_741_756
    with FlopCounterMode(display=False) as counter:
        network(torch.rand(1, 3, 32, 32), torch.ones(1, 2))
    assert counter.get_total_flops() / 2 / 32**2 == pytest.approx(2.17e6, rel=0.01)


@pytest.mark.parametrize("window", [0, 16])
@pytest.mark.parametrize("ablation", ABLATIONS, ids=str)
def test_each_ablation_keeps_the_size_and_trains_every_parameter(ablation, window):
    network, picture = tiny(window=window, **ablation), torch.rand(2, 3, 16, 48)
    result = network(picture, torch.ones(2, 2))
    assert result.shape == picture.shape
    result.square().sum().backward()
    assert [name for name, p in network.named_parameters() if p.grad is None] == []


@pytest.mark.parametrize("ablation", ABLATIONS, ids=str)
def test_a_windowed_preset_sees_no_farther_than_its_tile_margin(ablation):
    network = tiny(**ablation).double()
    margin = network.settings.tile_margin
    picture = torch.rand(1, 3, 16, 2 * margin + 48).double().requires_grad_()
    network(picture, torch.ones(1, 2))[..., margin + 16 : margin + 32].sum().backward()
    seen = picture.grad.abs().sum((0, 1, 2)).nonzero()
    assert 16 <= seen.min() < seen.max() < 2 * margin + 32


def test_only_the_published_attention_depends_on_the_picture_s_size():
    picture = torch.rand(1, 3, 16, 512)

    def gap(network):
        whole, part = (
            network(p, torch.ones(1, 2))[..., :16] for p in (picture, picture[..., :256])
        )
        return (whole - part).abs().max()

    assert gap(tiny()) < 1e-5 < 1e-3 < gap(tiny(window=0))
