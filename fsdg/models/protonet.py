"""Prototypical networks (Snell et al., 2017)."""

from torch import Tensor

from fsdg.models.method import Method, class_means, squared_distances


def nearest_centroid(support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
    """The negative squared distance from each query to each class's mean: [E, Q, N]."""
    return -squared_distances(queries.flatten(2), class_means(support.flatten(2), labels, ways))


class ProtoNet(Method):
    static_step = True

    def head(self, support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
        return nearest_centroid(support, labels, queries, ways)
