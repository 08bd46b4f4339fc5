"""Small random episodes, and models in float64 with no weight left at a special value."""

import torch
from torch.testing import assert_close

WAYS = 3


def perturbed(model):
    model.double()
    for name, value in model.state_dict().items():
        if "norm." in name and value.is_floating_point():
            value.add_(0.3 * torch.rand_like(value))
    return model


def weights(model):
    return dict(model.named_parameters()) | {name: value.clone() for name, value in model.named_buffers()}


def shuffled_labels(each, episodes=2):
    return torch.stack([torch.randperm(WAYS * each) % WAYS for _ in range(episodes)])


def features(*shape, episodes=2):
    """Two shots and two queries a class: support, its labels and queries."""
    support, queries = torch.randn(2, episodes, 2 * WAYS, *shape, dtype=torch.float64)
    return support.requires_grad_(), shuffled_labels(2, episodes), queries.requires_grad_()


def pictures(size=16, shots=2, episodes=2):
    """Images, support labels and query labels, with two queries a class."""
    images = torch.randn(episodes, WAYS * (shots + 2), size, size, 3, dtype=torch.float64).movedim(4, 2)
    return images, shuffled_labels(shots, episodes), shuffled_labels(2, episodes)


def assert_same_function(found, expected, model, *inputs):
    """Equal values, and equal gradients for every parameter and for `inputs`."""
    assert_close(found, expected)
    leaves, direction = [*model.parameters(), *inputs], torch.randn_like(found)
    ours, theirs = (
        torch.autograd.grad(each, leaves, direction, materialize_grads=True) for each in (found, expected)
    )
    assert any(slope.abs().max() > 1e-4 for slope in theirs)
    assert_close(ours, theirs, rtol=1e-6, atol=1e-7)
