"""Label propagation among the queries (Liu et al., 2020), as in DSL + LP. It is transductive."""

import torch
from torch import Tensor

from fsdg.hardware import full_precision
from fsdg.models.method import squared_distances


def spread(weights: Tensor, seeds: Tensor, alpha: float) -> Tensor:
    """Solve (I − α·D^−½ W D^−½)⁻¹ · seeds, for graphs [E, n, n] and seeds [E, n, N]."""
    scale = weights.sum(-1).clamp_min(torch.finfo(weights.dtype).eps).rsqrt()
    normalised = scale[:, :, None] * weights * scale[:, None]
    return torch.linalg.solve(torch.eye(weights.shape[1]).to(weights) - alpha * normalised, seeds)


def nearest(distances: Tensor, neighbours: int) -> Tensor:
    """Marks each row's smallest `neighbours` entries."""
    closest = distances.topk(min(neighbours, distances.shape[-1]), largest=False).indices
    return torch.zeros_like(distances, dtype=torch.bool).scatter_(-1, closest, True)


def propagate_labels(
    queries: Tensor, logits: Tensor, neighbours: int = 10, keep: float = 0.2, alpha: float = 0.5
) -> Tensor:
    """Refine a head's `logits` [E, Q, N] along a neighbour graph of the `queries` [E, Q, ...]."""
    with full_precision(queries.flatten(2), logits) as [queries, logits]:
        distances = squared_distances(queries, queries).clamp_min(0)
        linked = nearest(distances, neighbours)
        variance = (distances * linked).sum((1, 2), keepdim=True) / linked.sum((1, 2), keepdim=True)
        variance = variance.clamp_min(torch.finfo(variance.dtype).tiny)
        weights = torch.exp(-distances / (2 * variance)) * (linked | linked.mT)
        # Each class is seeded by its most confident queries. Log space tells apart those that round to 1.
        confidence = logits.log_softmax(-1)
        confident = nearest(-confidence.mT, max(1, round(keep * queries.shape[1]))).mT
        return spread(weights, confidence.exp() * confident, alpha)
