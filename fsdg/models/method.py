"""What every few-shot method is: an encoder and a head."""

from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn

from fsdg.hardware import full_precision
from fsdg.models.backbones import build_backbone


class Method(nn.Module):
    """Subclasses write `head`, and replace `embed` or `loss` where they differ.

    Shapes: E episodes, each with S support images, Q queries and N ways.
    """

    transductive = False  # whether a query's scores depend on the other queries
    adapts_encoder = (
        False  # whether an image's features depend on its episode, so `forward` must see the images
    )
    reads_query_labels = False  # a published leak: whether it must get its queries in order of true class
    static_step = False  # whether its training step never consults the host, so a CUDA graph can replay it
    pairs_at_once = 15_000  # query-class pairs in one call at test time: bounds the memory
    validation_head = "own"  # a cheaper head may draw the curve of a method that keeps its last weights
    label_smoothing = 0.0

    def __init__(self, backbone: str = "conv4") -> None:
        super().__init__()
        self.encoder = build_backbone(backbone)

    def embed(self, images: Tensor) -> Tensor:
        """Images [B, 3, size, size] → features [B, ...]."""
        return self.encoder(images)

    def head(self, support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
        """Support features [E, S, ...], labels [E, S] and query features [E, Q, ...] → scores [E, Q, N]."""
        raise NotImplementedError

    def embed_episodes(self, images: Tensor, labels: Tensor) -> tuple[Tensor, ...]:
        """The support features and the query features, from one batch."""
        features = self.embed(images.flatten(0, 1)).unflatten(0, images.shape[:2])
        return features.tensor_split([labels.shape[1]], dim=1)

    def forward(self, images: Tensor, labels: Tensor, ways: int) -> Tensor:
        """Images [E, S + Q, 3, size, size], support first, and its labels [E, S] → scores [E, Q, N]."""
        support, queries = self.embed_episodes(images, labels)
        return self.head(support, labels, queries, ways)

    def loss(self, scores: Tensor, labels: Tensor) -> Tensor:
        with full_precision(scores) as [scores]:
            return F.cross_entropy(
                scores.flatten(0, 1), labels.flatten(), label_smoothing=self.label_smoothing
            )

    def episode_loss(self, images: Tensor, labels: Tensor, query_labels: Tensor, ways: int) -> Tensor:
        """What episodic training minimises."""
        return self.loss(self(images, labels, ways), query_labels)

    def parameter_groups(self, rate: float) -> list[dict[str, Any]]:
        """What Adam trains. A group may have its own "lr", or "weight_decay"."""
        return [{"params": [parameter for parameter in self.parameters() if parameter.requires_grad]}]


def class_means(support: Tensor, labels: Tensor, ways: int) -> Tensor:
    """Support features [E, S, ...] → each class's mean [E, N, ...]."""
    with full_precision(support) as [support]:
        members = F.one_hot(labels, ways).mT.to(support.dtype)
        means = members / members.sum(-1, keepdim=True) @ support.flatten(2)
        return means.unflatten(2, support.shape[2:])


def squared_distances(first: Tensor, second: Tensor) -> Tensor:
    """Vectors [E, A, D] and [E, B, D] → [E, A, B]."""
    with full_precision(first, second) as [first, second]:
        lengths = first.square().sum(-1)[:, :, None] + second.square().sum(-1)[:, None]
        return lengths.baddbmm(first, second.mT, alpha=-2)
