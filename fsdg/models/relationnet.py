"""Relation networks (Sung et al., 2018), as Chen et al. (2019) set them up.

Support maps [E, S, C, side, side] and query maps [E, Q, C, side, side] → relation logits [E, Q, N].
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsdg.hardware import full_precision
from fsdg.losses import one_hot_mse
from fsdg.models.adapting import episode_by_episode
from fsdg.models.backbones import Conv4
from fsdg.models.convolution import ConvBlock, ConvNorm
from fsdg.models.method import Method, class_means


class LargeMapConv4(Conv4):
    """Pools, unpadded, in its first two blocks only: 84 px → 64 × 19 × 19."""

    def __init__(self) -> None:
        super().__init__()
        early = [ConvBlock(inputs, pad=False) for inputs in (3, 64)]
        self.blocks = nn.Sequential(*early, ConvBlock(64, pool=False), ConvBlock(64, pool=False))

    def side(self, image_size: int) -> int:
        super().side(image_size)  # rejects images that are too small
        return (image_size - 6) // 4


class Relation(nn.Module):
    """Two convolution blocks and two linear layers on a class's maps stacked upon a query's."""

    def __init__(self, channels: int, side: int) -> None:
        super().__init__()
        pad, self.windows = side < 10, []
        for _ in range(2):
            side -= 2 * (not pad)
            self.windows.append(min(2, side))  # a single pixel cannot be pooled
            side //= self.windows[-1]
        self.first = ConvNorm(2 * channels, channels, pad=pad, bias=True)
        self.second = ConvNorm(channels, channels, pad=pad, bias=True)
        self.hidden, self.output = nn.Linear(channels * side**2, 8), nn.Linear(8, 1)

    def forward(self, classes: Tensor, queries: Tensor) -> Tensor:
        maps = F.max_pool2d(self.pair(classes, queries), self.windows[0]).relu()
        maps = F.max_pool2d(self.second(maps), self.windows[1]).relu()
        with full_precision(self.hidden(maps.flatten(1))) as [hidden]:
            return self.output(hidden.relu()).view(*queries.shape[:2], -1)

    def pair(self, classes: Tensor, queries: Tensor) -> Tensor:
        """The first convolution is a class's part plus a query's: N + Q small ones, and not N·Q large."""
        first = self.first
        weight, bias = (first.conv.weight, None) if self.training else first.folded(*first.running_moments())
        parts = []
        for maps, half, shift in zip((classes, queries), weight.chunk(2, dim=1), (bias, None), strict=True):
            batch = maps.flatten(0, 1).contiguous(memory_format=torch.channels_last)
            part = F.conv2d(batch, half, shift, padding=first.padding)
            parts.append(part.permute(0, 2, 3, 1).unflatten(0, maps.shape[:2]))
        pairs = (parts[0][:, None] + parts[1][:, :, None]).flatten(0, 2).permute(0, 3, 1, 2)
        if not self.training:
            return pairs
        first.track_bias()
        return first.norm(pairs)


class RelationNet(Method):
    """With `query_statistics`, the relation module normalises a test episode by all of its pairs."""

    static_step = True

    def __init__(
        self,
        backbone: str = "conv4",
        image_size: int = 84,
        cross_entropy: bool = False,
        query_statistics: bool = False,
    ) -> None:
        super().__init__(backbone)
        if isinstance(self.encoder, Conv4):
            self.encoder = LargeMapConv4()
        channels, side = self.encoder.channels, self.encoder.side(image_size)
        self.relation, self.pairs_at_once = Relation(channels, side), 10_000_000 // (channels * side**2)
        self.cross_entropy, self.transductive = cross_entropy, query_statistics

    def embed(self, images: Tensor) -> Tensor:
        return self.encoder.maps(images)

    def head(self, support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
        classes = class_means(support, labels, ways)
        if self.training or not self.transductive:
            return self.relation(classes, queries)
        return episode_by_episode(self.relation, classes, queries)

    def loss(self, scores: Tensor, labels: Tensor) -> Tensor:
        return super().loss(scores, labels) if self.cross_entropy else one_hot_mse(scores, labels)
