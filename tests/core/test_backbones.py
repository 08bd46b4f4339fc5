import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from fsdg import models
from fsdg.models import pooling
from fsdg.models.convolution import ConvBlock
from tests.core.twins import assert_close, assert_same_gradients, assert_same_state, share_layers
from tests.reference import backbones

modes = pytest.mark.parametrize("training", [True, False], ids=["train", "eval"])


def compare(fast, plain, images, training, tolerance=1e-9):
    fast, plain = (model.to(images.dtype).train(training) for model in (fast, plain))
    share_layers(fast, plain)
    copies = [images.detach().clone().requires_grad_(images.requires_grad) for _ in range(2)]
    ours, theirs = fast(copies[0]).flatten(1), plain(copies[1]).flatten(1)
    assert_close(ours, theirs, tolerance)
    direction = torch.randn_like(theirs)
    ours.backward(direction)
    theirs.backward(direction)
    assert_same_gradients(fast, plain, tolerance)
    assert_same_state(fast, plain, tolerance)
    if images.requires_grad:
        assert_close(copies[0].grad, copies[1].grad, tolerance)


def images(*shape):
    """Not centred, and with correlated colours, as photos are."""
    return torch.randn(shape).double() + torch.randn(shape[0], 1, *shape[2:]) + 0.7


@modes
@pytest.mark.parametrize(
    ("name", "height", "width"),
    [("conv4", 16, 16), ("conv4", 37, 21), ("resnet10", 33, 45), ("resnet18", 20, 20)],
)
def test_values_gradients_and_running_statistics(name, height, width, training):
    compare(getattr(models, name)(), getattr(backbones, name)(), images(4, 3, height, width), training)


@modes
@pytest.mark.parametrize("image_gradient", [False, True])
@pytest.mark.parametrize("inputs", [3, 5])
@pytest.mark.parametrize(("pad", "pool"), [(True, True), (False, True), (False, False)])
def test_a_block_in_each_form(pad, pool, inputs, image_gradient, training):
    batch = images(3, inputs, 9, 12).requires_grad_(image_gradient)
    compare(ConvBlock(inputs, 8, pool, pad), backbones.conv_block(inputs, 8, int(pad), pool), batch, training)


@modes
@pytest.mark.parametrize("count", [1, 4, 7])
def test_chunks_of_images_add_up(count, training, monkeypatch):
    monkeypatch.setattr(pooling, "_CHUNK_BYTES", 1)
    compare(ConvBlock(3, 8), backbones.conv_block(3, 8), images(count, 3, 11, 9), training)


def test_a_flat_background_ties_in_pooling_and_counts_once():
    batch = torch.full((4, 3, 16, 16), 2.0).double()
    batch[:, :, 6:10, 6:10] = images(4, 3, 4, 4)
    compare(ConvBlock(3, 8), backbones.conv_block(3, 8), batch, training=True)


def test_float32_moments_hold_at_full_size():
    fast, plain, batch = ConvBlock(3), backbones.conv_block(3, 64), 0.3 * images(16, 3, 84, 84) + 2
    share_layers(fast, plain)
    with torch.no_grad():
        assert_close(fast(batch.float()).double(), plain.double()(batch), 1e-4)
    assert_same_state(fast.double(), plain, 1e-4)


def test_running_statistics_carry_over_steps_into_evaluation():
    fast, plain = models.conv4().double(), backbones.conv4().double()
    share_layers(fast, plain)
    with torch.no_grad():
        for _ in range(3):
            batch = images(3, 3, 16, 16)
            fast(batch), plain(batch)
        assert_close(fast.eval().maps(batch), plain.eval()(batch))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_pooling_on_bits_is_exact_in_each_precision(dtype):
    maps, weight, bias = (torch.randn(shape).to(dtype) for shape in [(3, 3, 9, 10), (8, 3, 3, 3), (8,)])
    maps = maps.contiguous(memory_format=torch.channels_last)
    expected = F.max_pool2d(F.conv2d(maps, weight, bias, padding=1).relu(), 2)
    assert torch.equal(pooling.conv_relu_pool(maps, weight, bias, 1), expected)


@modes
@pytest.mark.parametrize("name", ["conv4", "resnet10"])
def test_bfloat16_stays_close_to_float32(name, training):
    exact, batch = getattr(models, name)().train(training), images(8, 3, 40, 40).float()
    reduced, expected = copy.deepcopy(exact), exact(batch)
    with torch.autocast("cpu", torch.bfloat16):
        features = reduced(batch.bfloat16())
    assert features.dtype == torch.bfloat16
    assert (features - expected).norm() < 0.05 * expected.norm()
    direction = torch.randn_like(expected)
    expected.backward(direction)
    features.float().backward(direction)
    for ours, theirs in zip(reduced.parameters(), exact.parameters(), strict=True):
        if ours.dim() == 4:
            assert (ours.grad - theirs.grad).norm() < 0.4 * theirs.grad.norm()


@pytest.mark.parametrize(
    ("name", "count"), [("conv4", 113_088), ("resnet10", 4_905_792), ("resnet18", 11_176_512)]
)
def test_sizes_and_initialisation(name, count):
    model = getattr(models, name)().eval()
    assert sum(parameter.numel() for parameter in model.parameters()) == count
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d):
            deviation = (2 / (layer.kernel_size[0] ** 2 * layer.out_channels)) ** 0.5
            assert layer.weight.std().item() == pytest.approx(deviation, rel=0.06)
    for size in (16, 33, 84):
        batch = torch.zeros(1, 3, size, size)
        assert model.maps(batch).shape == (1, model.channels, model.side(size), model.side(size))
        assert model(batch).shape == (1, model.width(size))
