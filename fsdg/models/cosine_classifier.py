"""Baseline++ (Chen et al., 2019): the Baseline, with cosines in place of both of its linear layers.

Support features [E, S, D] and queries [E, Q, D] → logits [E, Q, N].
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.parametrizations import weight_norm

from fsdg.hardware import full_precision
from fsdg.models.classifier import Classifier
from fsdg.models.linear_head import WEIGHT_DECAY, batches, initial_weights, sgd_step


def cosine_scale(classes: int) -> int:
    return 2 if classes <= 200 else 10


class CosineLayer(nn.Module):
    """scale · length · cos(features, direction), with a learnt length and direction for each class."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.linear, self.scale = weight_norm(nn.Linear(width, classes, bias=False)), cosine_scale(classes)

    def forward(self, features: Tensor) -> Tensor:
        with full_precision(features) as [features]:
            return self.scale * self.linear(F.normalize(features, dim=-1))


@torch.no_grad()
def cosine_head(support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
    """Fit a `CosineLayer` to each episode's support set, by the SGD of `linear_head`.

    A direction's gradient mixes the support vectors and the direction itself. So, as there, it stays a
    combination of the S support vectors and the N initial weights, and the steps act on those S + N numbers.
    """
    with full_precision(support, queries) as [support, queries]:
        (episodes, size), scale = labels.shape, cosine_scale(ways)
        initial = initial_weights(ways, support.shape[2])[:, :-1].to(support).expand(episodes, -1, -1)
        basis = torch.cat([F.normalize(support, dim=-1), initial], dim=1)
        gram, targets = basis @ basis.mT, F.one_hot(labels, ways).mT.to(support)
        directions = F.pad(torch.eye(ways), (size, 0)).to(support).repeat(episodes, 1, 1)  # [E, N, S + N]
        lengths, velocity, length_velocity = initial.norm(dim=-1, keepdim=True), None, None

        def inverse_norms(products: Tensor) -> Tensor:
            return (products * directions).sum(-1, keepdim=True).rsqrt()

        for rows in batches(size, support.device):
            products = directions @ gram
            inverse = inverse_norms(products)
            cosines, gains = products.index_select(2, rows) * inverse, scale * lengths
            errors = ((gains * cosines).softmax(1) - targets.index_select(2, rows)) / len(rows)
            along, pull = (errors * cosines).sum(-1, keepdim=True), gains * inverse
            gradient = (directions * (WEIGHT_DECAY - pull * along * inverse)).index_add_(
                2, rows, pull * errors
            )
            velocity = sgd_step(directions, gradient, velocity)
            length_velocity = sgd_step(lengths, scale * along + WEIGHT_DECAY * lengths, length_velocity)
        weights = scale * lengths * inverse_norms(directions @ gram) * directions @ basis
        return F.normalize(queries, dim=-1) @ weights.mT


class CosineClassifier(Classifier):
    def __init__(self, classes: int, backbone: str = "resnet10", image_size: int = 224) -> None:
        super().__init__(classes, backbone, image_size)
        self.classifier = CosineLayer(self.encoder.width(image_size), classes)

    def head(self, support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
        return cosine_head(support, labels, queries, ways)
