"""The test-time linear classifier of Chen et al. (2019), for one episode."""

import torch
from torch import nn
from torch.nn import functional as F


def shuffled_batches(count, epochs=100, size=4):
    return [batch for _ in range(epochs) for batch in torch.randperm(count).split(size)]


def fit_predict(support, labels, queries, ways, initial=None, batches=None):
    """support [S, D], labels [S], queries [Q, D] -> logits [Q, ways].

    `initial` is a starting (weight [ways, D], bias [ways]); `batches` lists each step's support indices.
    """
    layer = nn.Linear(support.shape[1], ways, device=support.device, dtype=support.dtype)
    if initial is not None:
        layer.load_state_dict({"weight": initial[0], "bias": initial[1]})
    optimizer = torch.optim.SGD(layer.parameters(), lr=0.01, momentum=0.9, dampening=0.9, weight_decay=0.001)
    with torch.enable_grad():
        for batch in shuffled_batches(len(support)) if batches is None else batches:
            optimizer.zero_grad()
            F.cross_entropy(layer(support[batch]), labels[batch]).backward()
            optimizer.step()
    return layer(queries).detach()
