"""The graph neural network of Garcia and Bruna (2018), as Tseng et al. (2020) set it up.

Support features [E, S, D] and queries [E, Q, D] → scores [E, Q, N], by way of G graphs an episode, with
nodes [E, G, n, features]: the support set first, and then the graph's queries.
"""

from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsdg.hardware import full_precision
from fsdg.models.adapting import episode_by_episode
from fsdg.models.edges import Edges, LinearNorm
from fsdg.models.method import Method
from fsdg.models.ways import require_ways

PROJECTED, ADDED = 128, 48


def with_neighbours(receivers: Tensor, logits: Tensor, senders: Tensor) -> Tensor:
    """Each receiver's features, joined with the mean of the senders' under the softmax of its edges."""
    with full_precision(logits) as [logits]:
        weights = logits.softmax(-1)
    return torch.cat([receivers, weights @ senders], dim=-1)


class Graph(nn.Module):
    def __init__(self, width: int, ways: int, queries_a_graph: int) -> None:
        super().__init__()
        self.ways, self.queries_a_graph = ways, queries_a_graph
        sizes = [PROJECTED + ways + ADDED * layer for layer in range(3)]
        self.projection, self.edges = LinearNorm(width, PROJECTED), nn.ModuleList(map(Edges, sizes))
        self.layers = nn.ModuleList(LinearNorm(2 * size, ADDED) for size in sizes[:2])
        self.output = nn.Linear(2 * sizes[2], ways)

    def forward(self, support: Tensor, labels: Tensor, queries: Tensor) -> Tensor:
        size, projected = labels.shape[1], self.projection(torch.cat([support, queries], dim=1))
        known = F.pad(F.one_hot(labels, self.ways), (0, 0, 0, queries.shape[1]))
        support, queries = torch.cat([projected, known.to(projected)], dim=2).tensor_split([size], dim=1)
        dealt = queries.unflatten(1, (self.queries_a_graph, -1)).transpose(1, 2)
        nodes = torch.cat([support[:, None].expand(-1, dealt.shape[1], -1, -1), dealt], dim=2)
        # Batch statistics need every pair of every graph. Running ones let us skip repeated and unread pairs.
        first, second, last = cast(list[Edges], self.edges)
        nodes = self.grow(0, nodes, first.among(nodes) if self.training else first.joined(support, queries))
        nodes = self.grow(1, nodes, second.among(nodes))
        senders, receivers = nodes.tensor_split([size], dim=2)
        if self.training:
            logits, senders = last.among(nodes)[:, :, size:], nodes
        else:
            logits = last(receivers - senders)[:, :, None]
        with full_precision(with_neighbours(receivers, logits, senders)) as [features]:
            return self.output(features).transpose(1, 2).flatten(1, 2)

    def grow(self, layer: int, nodes: Tensor, logits: Tensor) -> Tensor:
        added = F.leaky_relu(self.layers[layer](with_neighbours(nodes, logits, nodes)))
        return torch.cat([nodes, added], dim=-1)


class GNN(Method):
    """Each query has its own graph. `label_leak` is the published form: a graph holds one query of each true
    class, so the queries must come in order of class, and test episodes use their own batch statistics.
    """

    static_step = True
    pairs_at_once = 400

    def __init__(
        self, backbone: str = "resnet10", image_size: int = 224, ways: int = 5, label_leak: bool = False
    ) -> None:
        super().__init__(backbone)
        self.transductive = self.reads_query_labels = label_leak
        self.graph = Graph(self.encoder.width(image_size), ways, ways if label_leak else 1)

    def head(self, support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
        require_ways("GNN", self.graph.ways, ways)
        if self.transductive and not self.training:
            return episode_by_episode(self.graph, support, labels, queries)
        return self.graph(support, labels, queries)

    def episode_loss(self, images: Tensor, labels: Tensor, query_labels: Tensor, ways: int) -> Tensor:
        support, queries = self.embed_episodes(images, labels)
        if self.reads_query_labels:
            query_labels, order = query_labels.sort(stable=True)
            queries = queries.take_along_dim(order[..., None], dim=1)
        return self.loss(self.head(support, labels, queries, ways), query_labels)
