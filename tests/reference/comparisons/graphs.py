"""The GNN and TPN."""

import torch
import torch.nn.functional as F

from tests.reference.comparisons.layers import batch_rows, conv_norm, distances, linear, norm


def gnn(w, support, labels, queries, groups, batch_statistics):
    """`groups` lists the queries of each graph."""

    def dense(name, x, counted=...):
        x = linear(w, f"graph.{name}.linear", x)
        batch = x[counted].flatten(0, -2) if batch_statistics else None
        return norm(w, f"graph.{name}.norm", x.flatten(0, -2), batch).view(x.shape)

    def with_neighbours(layer, x):
        others = ~torch.eye(x.shape[1], dtype=torch.bool).expand(len(x), -1, -1)
        hidden = (x[:, :, None] - x[:, None]).abs()
        for depth in range(4):
            hidden = F.leaky_relu(dense(f"edges.{layer}.layers.{depth}", hidden, others))
        logits = linear(w, f"graph.edges.{layer}.output", hidden)[..., 0]
        return torch.cat([x, logits.masked_fill(~others, -torch.inf).softmax(2) @ x], 2)

    size, known = len(support), F.one_hot(labels).to(support)
    z = dense("projection", torch.cat([support, queries]))
    z = torch.cat([z, torch.cat([known, known.new_zeros(len(queries), known.shape[1])])], 1)
    x = torch.stack([torch.cat([z[:size], z[size:][group]]) for group in groups])
    for layer in range(2):
        x = torch.cat([x, F.leaky_relu(dense(f"layers.{layer}", with_neighbours(layer, x)))], 2)
    scores = linear(w, "graph.output", with_neighbours(2, x))[:, size:]
    return scores.flatten(0, 1)[torch.tensor(groups).flatten().argsort()]


def tpn(w, maps, labels, neighbours, training):
    """`maps` are Conv-4's, for the support set and then the queries."""
    x = maps
    for block in range(2):
        x = conv_norm(w, f"scale.convolutions.{block}", x, batch_rows(training))
        x = F.max_pool2d(x.relu(), 2, padding=1)
    f = maps.flatten(1) / linear(w, "scale.output", linear(w, "scale.hidden", x.flatten(1)).relu())
    weights = torch.exp(-distances(f, f) / f.shape[1] / 2)
    kept = weights >= weights.sort(1, descending=True).values[:, neighbours - 1, None]
    weights = weights * (kept | kept.T)
    root = torch.diag(weights.sum(1) ** -0.5)
    spread = torch.linalg.inv(torch.eye(len(f)) - 0.99 * root @ weights @ root)
    return spread[len(labels) :, : len(labels)] @ F.one_hot(labels).to(f)
