"""Prototypical networks (Snell et al., 2017)."""

from torch import Tensor

from fsdg.errors import FsdgError
from fsdg.models.method import Method, class_means, squared_distances


def nearest_centroid(support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
    """The negative squared distance from each query to each class's mean: [E, Q, N]."""
    return -squared_distances(queries.flatten(2), class_means(support.flatten(2), labels, ways))


class ProtoNet(Method):
    """`temperature` divides the distances. The test bed has none, and so starts with a very large loss."""

    static_step = True

    def __init__(self, backbone: str = "conv4", temperature: float = 1.0) -> None:
        super().__init__(backbone)
        if not 0 < temperature < float("inf"):
            raise FsdgError(f"`temperature` must be a number above 0, not {temperature}.")
        self.temperature = temperature

    def head(self, support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
        return nearest_centroid(support, labels, queries, ways) / self.temperature
