"""The test-time linear classifier of Chen et al. (2019), which DSL also uses, for many episodes at once.

Every gradient is a sum of support features, so SGD keeps the weights in the form c·W₀ + AᵀX: a multiple of
the initial weights, plus a combination of the S support vectors X. We take the same steps on c and the
S × N numbers of A, where the usual code updates N × D weights.
"""

import math
from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from fsdg.hardware import full_precision

EPOCHS, BATCH = 100, 4
RATE, MOMENTUM, DAMPENING, WEIGHT_DECAY = 0.01, 0.9, 0.9, 0.001


def initial_weights(ways: int, width: int) -> Tensor:
    """`nn.Linear`'s initialisation, with the bias as the last column. Fixed, so that scores repeat."""
    uniform = torch.rand(ways, width + 1, generator=torch.Generator().manual_seed(0))
    return (2 * uniform - 1) / math.sqrt(width)


def batches(size: int, device: torch.device | None = None) -> Iterator[Tensor]:
    """The shuffled batches of support rows, through all epochs."""
    generator = torch.Generator().manual_seed(1)
    for order in torch.stack([torch.randperm(size, generator=generator) for _ in range(EPOCHS)]).to(device):
        yield from order.split(BATCH)


def sgd_step(value: Tensor, gradient: Tensor, velocity: Tensor | None) -> Tensor:
    """`torch.optim.SGD` in place, on a gradient that already has its weight decay. Returns the velocity."""
    velocity = gradient if velocity is None else velocity.mul_(MOMENTUM).add_(gradient, alpha=1 - DAMPENING)
    value.sub_(velocity, alpha=RATE)
    return velocity


@torch.no_grad()
def linear_head(support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
    """Fit a linear classifier to each episode's support set, and return its logits [E, Q, N]."""
    with full_precision(support.flatten(2), queries.flatten(2)) as [support, queries]:
        initial = initial_weights(ways, support.shape[2]).to(support)

        def products(features: Tensor) -> Tensor:
            """With X and W₀ as one basis, logits are these products [E, ·, S + N] times coefficients."""
            with_initial = F.linear(features, initial[:, :-1], initial[:, -1])
            return torch.cat([features @ support.mT + 1, with_initial], dim=2)

        episodes, size = labels.shape
        # Classes lie along the middle axis, where softmax over so few numbers is fastest.
        gram = products(support).transpose(0, 1).contiguous()  # [S, E, S + N]
        targets = F.one_hot(labels, ways).permute(1, 2, 0).to(support).contiguous()  # [S, N, E]
        coefficients = torch.cat([support.new_zeros(size, ways), torch.eye(ways).to(support)])
        coefficients, velocity = coefficients.repeat(episodes, 1, 1), None  # [E, S + N, N]
        for rows in batches(size, support.device):
            logits = (gram[rows].transpose(0, 1) @ coefficients).permute(1, 2, 0)
            errors = (logits.softmax(1) - targets[rows]).permute(2, 0, 1)
            gradient = (WEIGHT_DECAY * coefficients).index_add_(1, rows, errors, alpha=1 / len(rows))
            velocity = sgd_step(coefficients, gradient, velocity)
        return products(queries) @ coefficients
