"""Transductive propagation networks (Liu et al., 2019), as Wang and Deng (2021) set them up.

Support features [E, S, D] and queries [E, Q, D] form one graph, and the labels spread along it → [E, Q, N].
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsdg.errors import FsdgError
from fsdg.hardware import full_precision
from fsdg.models.convolution import ConvNorm
from fsdg.models.method import Method, squared_distances
from fsdg.models.propagation import nearest, spread


class LengthScale(nn.Module):
    """Maps [B, C, side, side] → each image's σ, [B, 1]."""

    def __init__(self, channels: int, side: int) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList([ConvNorm(channels, channels), ConvNorm(channels, 1)])
        area = ((side // 2 + 1) // 2 + 1) ** 2
        self.hidden, self.output = nn.Linear(area, 2 * area), nn.Linear(2 * area, 1)
        # From a σ near 0 all edges vanish, and from one near 1 they are all alike. Either stalls learning.
        nn.init.constant_(self.output.bias, 0.3)
        self.output.weight.data.mul_(0.1)

    def forward(self, maps: Tensor) -> Tensor:
        for convolution in self.convolutions:
            maps = F.max_pool2d(convolution(maps), 2, padding=1).relu()
        with full_precision(maps) as [maps]:
            return self.output(self.hidden(maps.flatten(1)).relu())


class TPN(Method):
    transductive = True

    def __init__(
        self, backbone: str = "resnet10", image_size: int = 224, neighbours: int = 20, alpha: float = 0.99
    ) -> None:
        super().__init__(backbone)
        if neighbours < 2 or not 0 < alpha < 1:
            raise FsdgError("TPN needs 2 or more `neighbours`, and an `alpha` between 0 and 1.")
        self.neighbours, self.alpha = neighbours, alpha
        self.scale = LengthScale(self.encoder.channels, self.encoder.side(image_size))
        self.kept_side = math.isqrt(self.encoder.width(image_size) // self.encoder.channels)

    def embed(self, images: Tensor) -> Tensor:
        """The backbone's usual vector over σ, which depends on the image alone."""
        maps = self.encoder.maps(images)
        return F.adaptive_avg_pool2d(maps, self.kept_side).flatten(1) / self.scale(maps)

    def head(self, support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
        with full_precision(torch.cat([support, queries], dim=1)) as [nodes]:
            distances = squared_distances(nodes, nodes).clamp_min(0) / nodes.shape[2]
            linked = nearest(distances, self.neighbours)
            weights = torch.exp(-distances / 2) * (linked | linked.mT)
            seeds = F.pad(F.one_hot(labels, ways), (0, 0, 0, queries.shape[1])).to(weights)
            return spread(weights, seeds, self.alpha)[:, labels.shape[1] :]
