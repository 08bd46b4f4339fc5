import pytest
import torch
import torch.nn.functional as F

from fsdg import models
from fsdg.models import narrow_maps
from tests.core.twins import assert_close


@pytest.mark.parametrize("shape", [(1, 4, 1, 1), (5, 4, 3, 3), (3, 4, 7, 2), (4, 4, 4, 4)])
@pytest.mark.parametrize(("kernel", "padding"), [(1, 0), (3, 1), (7, 3)])
@pytest.mark.parametrize("stride", [1, 2])
def test_a_volume_gives_the_values_and_two_derivatives_of_a_batch(shape, kernel, padding, stride):
    shapes = shape, (6, 4, kernel, kernel), (6,)
    inputs = [torch.randn(each, dtype=torch.float64, requires_grad=True) for each in shapes]

    def with_derivatives(convolve):
        output = convolve(*inputs, stride, padding)
        first = torch.autograd.grad(output.sin().sum(), inputs, create_graph=True)
        return output, *first, *torch.autograd.grad(sum(each.square().sum() for each in first), inputs)

    for ours, theirs in zip(*map(with_derivatives, (narrow_maps.convolve_as_volume, F.conv2d)), strict=True):
        assert_close(ours, theirs)


@pytest.mark.parametrize("training", [True, False], ids=["train", "eval"])
def test_a_resnet_gives_the_same_features_with_volumes_and_without(training, monkeypatch):
    model, batch = models.resnet10().train(training), torch.randn(16, 3, 40, 40).bfloat16()

    def features(as_volumes):
        with torch.autocast("cpu", torch.bfloat16), torch.profiler.profile() as profile:
            result = model(batch).float()
        assert any(event.name == "aten::conv3d" for event in profile.events()) == as_volumes
        return result

    ours = features(as_volumes=True)
    monkeypatch.setattr(narrow_maps, "convolve_as_volume", F.conv2d)
    expected = features(as_volumes=False)
    assert (ours - expected).norm() < 0.02 * expected.norm()
