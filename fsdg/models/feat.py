"""FEAT: few-shot embedding adaptation with a transformer (Ye et al., 2020).

Support features [E, S, D] and queries [E, Q, D] → scores [E, Q, N]. D is the backbone's channels. The class
means attend to each other, and a query goes to the nearest of the results.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsdg.errors import FsdgError
from fsdg.hardware import full_precision
from fsdg.models.backbones import Conv4
from fsdg.models.method import Method, class_means, squared_distances


class SetAttention(nn.Module):
    """One head of self-attention over sets [E, n, D], with a residual and layer norm."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.projections, self.output = nn.Linear(width, 3 * width, bias=False), nn.Linear(width, width)
        self.norm = nn.LayerNorm(width)
        for layer in (self.projections, self.output):
            nn.init.normal_(layer.weight, std=width**-0.5)

    def forward(self, items: Tensor, visible: Tensor | None = None) -> Tensor:
        with full_precision(items) as [items]:
            query, key, value = self.projections(items).chunk(3, dim=-1)
            mixed = F.scaled_dot_product_attention(query, key, value, visible, dropout_p=0.1 * self.training)
            return self.norm(items + F.dropout(self.output(mixed), 0.5, self.training))


class FEAT(Method):
    """The attention learns `attention_rate` times as fast as the encoder."""

    static_step = True

    def __init__(self, backbone: str = "conv4", shots: int = 1, attention_rate: float = 1.0) -> None:
        super().__init__(backbone)
        if not attention_rate > 0:
            raise FsdgError(f"FEAT needs an `attention_rate` above 0, not {attention_rate}.")
        self.attention, self.attention_rate = SetAttention(self.encoder.channels), attention_rate
        settings = (64, 16, 1.0) if shots == 1 else (32, 64, 0.1)
        self.temperature, self.auxiliary_temperature, self.auxiliary_weight = settings

    def embed(self, images: Tensor) -> Tensor:
        if isinstance(self.encoder, Conv4):
            return F.adaptive_max_pool2d(self.encoder.maps(images), 1).flatten(1)
        return self.encoder(images)

    def head(self, support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
        prototypes = self.attention(class_means(support, labels, ways))
        return -squared_distances(queries, prototypes) / self.temperature

    def episode_loss(self, images: Tensor, labels: Tensor, query_labels: Tensor, ways: int) -> Tensor:
        """Adds the contrastive term: each image must be nearest to the centre of its own adapted class."""
        support, queries = self.embed_episodes(images, labels)
        features, truth = torch.cat([support, queries], dim=1), torch.cat([labels, query_labels], dim=1)
        centres = class_means(self.attention(features, truth[:, :, None] == truth[:, None]), truth, ways)
        contrast = self.loss(-squared_distances(features, centres) / self.auxiliary_temperature, truth)
        return (
            self.loss(self.head(support, labels, queries, ways), query_labels)
            + self.auxiliary_weight * contrast
        )

    def parameter_groups(self, rate: float) -> list[dict[str, Any]]:
        return [
            {"params": list(self.encoder.parameters())},
            {"params": list(self.attention.parameters()), "lr": rate * self.attention_rate},
        ]
