import pytest
import torch

from weatherglass.networks.cleaner import Cleaner, CleanerSettings
from weatherglass.networks.meformer import MeFormer, MeFormerSettings


@pytest.fixture
def meformer():
    torch.manual_seed(0)
    return MeFormer(MeFormerSettings(backbone="test_efficientnet"))


@pytest.mark.parametrize("size", [(32, 32), (75, 130)])
def test_meformer_takes_any_size_and_trains_every_parameter(meformer, size):
    estimates = meformer(torch.rand(2, 3, *size), torch.rand(2, 14))
    assert {part.shape for part in estimates} == {(2, 14)}
    assert estimates.divergence.min() >= 0
    sum(part.sum() for part in estimates).backward()
    assert [name for name, p in meformer.named_parameters() if p.grad is None] == []


def test_meformer_samples_its_latent_only_in_training(meformer):
    pictures = torch.rand(2, 3, 64, 64)
    assert not torch.equal(meformer(pictures).strength, meformer(pictures).strength)
    meformer.eval()
    assert torch.equal(meformer(pictures).strength, meformer(pictures).strength)


@pytest.mark.parametrize("blocks", [((1, 1, 1, 1), (1, 2, 1)), ((0, 2, 3, 0), (2, 0, 1))])
def test_the_cleaner_sees_no_farther_than_its_tile_margin(blocks):
    settings = CleanerSettings((4, 4, 4, 4), *blocks)
    cleaner, margin = Cleaner(settings), settings.tile_margin
    for parameter in cleaner.parameters():  # all positive, so that no path is cut by a ReLU
        torch.nn.init.constant_(parameter, 0.05)
    picture = torch.ones(1, 3, 16, 2 * margin + 48, requires_grad=True)
    cleaner(picture, torch.ones(1, 2))[..., margin + 16 : margin + 32].sum().backward()
    seen = picture.grad.sum((0, 1, 2)).nonzero()
    assert 16 <= seen.min() < 32
    assert 2 * margin + 16 <= seen.max() < 2 * margin + 32
