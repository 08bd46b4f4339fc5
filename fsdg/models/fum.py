"""FUM: forget-update modules (Yuan et al., Pattern Recognition, 2022).

A class and a query form a sequence with one step for each channel of their feature maps. Causal
convolutions read it, and its last step gives their similarity. Sequences are [steps, pairs, features],
so that a shift in time is a shift of whole rows.
"""

import math
from collections.abc import Sequence
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.parametrizations import weight_norm

from fsdg.errors import FsdgError, unknown
from fsdg.hardware import full_precision
from fsdg.losses import SIMILARITIES, one_hot_mse
from fsdg.models.causal import CausalConv
from fsdg.models.gating import forget_update
from fsdg.models.method import Method, class_means


def channel_sequences(classes: Tensor, queries: Tensor) -> Tensor:
    """Eq. 6: class means [E, N, c, d] and queries [E, Q, c, d] → [c, E·Q·N, 2d]."""
    halves = torch.broadcast_tensors(classes[:, None].to(queries.dtype), queries[:, :, None])
    return torch.cat([half.movedim(3, 0) for half in halves], dim=-1).flatten(1, 3)


class ForgetUpdateBlock(nn.Module):
    """Eq. 10 and 11: C features → σ(forget) ⊙ x, joined with `added` new ones, σ(gate) ⊙ tanh(candidate).

    Weight norm treats each output alone, so the three convolutions are one, with stacked outputs.
    """

    def __init__(self, inputs: int, added: int, forget: bool = True, kaiming: bool = False) -> None:
        super().__init__()
        self.outputs, self.always_kept = inputs + added, 0 if forget else inputs
        self.conv = CausalConv(inputs, inputs * forget + 2 * added, kaiming)

    def forward(self, sequence: Tensor, lag: int, halve: bool = False) -> Tensor:
        weight = self.conv.weight
        bias: Tensor = self.conv.bias
        if self.always_kept:  # a forget gate that is held open
            weight = F.pad(weight, (0, 0, 0, 0, self.always_kept, 0))
            bias = F.pad(bias, (self.always_kept, 0), value=100.0)
        return forget_update(sequence, weight, bias, lag, halve)


class ForgetUpdateStack(nn.Module):
    """Algorithm 1 for each module in turn. Returns the last step [pairs, features].

    A block computes only the steps that the last one depends on: in the final module 32, 16, …, 1 of them.
    With `pooled`, it computes them all, and the stack returns their mean.
    """

    def __init__(
        self, blocks: Sequence[ForgetUpdateBlock], dilations: Sequence[int], pooled: bool = False
    ) -> None:
        super().__init__()
        self.pooled = pooled
        self.blocks, self.dilations, self.outputs = nn.ModuleList(blocks), dilations, blocks[-1].outputs

    def forward(self, sequence: Tensor) -> Tensor:
        spacing = 1  # between the steps that `sequence` still holds
        for index, (block, dilation) in enumerate(zip(self.blocks, self.dilations, strict=True)):
            skipped_later = all(later % (2 * dilation) == 0 for later in self.dilations[index + 1 :])
            halve = not self.pooled and skipped_later and dilation == spacing and len(sequence) % 2 == 0
            sequence = block(sequence, dilation // spacing, halve)
            spacing *= 1 + halve
        return (sequence.mean(0) if self.pooled else sequence[-1])[:, : self.outputs]


class SequenceMethod(Method):
    """The frame around a reader of channel vector sequences: class means, pairs and the prediction layer."""

    static_step = True
    pairs_at_once = 400
    similarity = "sigmoid"
    reader: nn.Module

    def __init__(self, backbone: str, image_size: int, dimension: int | None = None) -> None:
        super().__init__(backbone)
        area = self.encoder.side(image_size) ** 2
        self.mapping = nn.Identity() if dimension is None else nn.Linear(area, dimension)
        self.pair_features = 2 * (dimension or area)
        self.depth = math.ceil(math.log2(self.encoder.channels))  # blocks that cover the whole sequence

    def read_with(self, reader: nn.Module, outputs: int) -> None:
        self.reader, prediction = reader, nn.Linear(outputs, 1)
        nn.init.kaiming_normal_(prediction.weight)
        self.prediction = weight_norm(prediction)

    def embed(self, images: Tensor) -> Tensor:
        return self.mapping(self.encoder.maps(images).flatten(2))

    def relations(self, support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
        """The relationship embedding of each query with each class: [E, Q, N, features]."""
        classes = class_means(support, labels, ways)
        # A few hundred pairs at a time stay in the CPU's cache.
        parts = queries.split(
            max(1, self.pairs_at_once // ways) if queries.is_cpu else queries.shape[1], dim=1
        )
        last_steps = [self.reader(channel_sequences(classes, part)) for part in parts]
        return torch.cat([last.unflatten(0, (len(queries), -1, ways)) for last in last_steps], dim=1)

    def head(self, support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
        with full_precision(self.relations(support, labels, queries, ways)) as [relations]:
            return self.prediction(relations).squeeze(-1)

    def loss(self, scores: Tensor, labels: Tensor) -> Tensor:
        return one_hot_mse(scores, labels, self.similarity)


class FUM(SequenceMethod):
    """Conv-4, one forget-update module for each of `filter_sizes`, and the prediction layer.

    The other options are the paper's ablations: `forget` and `update` (Table 10), a linear map of each
    channel to `dimension` numbers (Table 12), one `dilation` for every block (Table 15), and a `frozen`
    encoder, for a run that starts from a trained one (Table 16). `similarity`, `pooled` and `kaiming`
    are other readings of what the paper leaves open.
    """

    def __init__(
        self,
        filter_sizes: Sequence[int] = (2, 2),
        backbone: str = "conv4",
        image_size: int = 84,
        forget: bool = True,
        update: bool = True,
        dimension: int | None = None,
        dilation: int | None = None,
        frozen: bool = False,
        similarity: str = "sigmoid",
        pooled: bool = False,
        kaiming: bool = False,
    ) -> None:
        super().__init__(backbone, image_size, dimension)
        if similarity not in SIMILARITIES:
            raise unknown("similarity", similarity, SIMILARITIES)
        if not filter_sizes or min(filter_sizes) < 1 or not (forget or update):
            raise FsdgError("FUM needs filter sizes of 1 or more, and at least one of `forget` and `update`.")
        if any(type(value) is not int or value < 1 for value in (dimension, dilation) if value is not None):
            raise FsdgError("FUM's `dimension` and `dilation` must be whole numbers, 1 or more.")
        blocks, features = [], self.pair_features
        for size in filter_sizes:
            for _ in range(self.depth):
                blocks.append(ForgetUpdateBlock(features, size * update, forget, kaiming))
                features = blocks[-1].outputs
        dilations = [dilation or 2**level for level in range(self.depth)] * len(filter_sizes)
        self.read_with(ForgetUpdateStack(blocks, dilations, pooled), features)
        self.frozen, self.similarity = frozen, similarity
        self.encoder.requires_grad_(not frozen)

    def train(self, mode: bool = True) -> Self:
        super().train(mode).encoder.train(mode and not self.frozen)  # frozen statistics too
        return self
