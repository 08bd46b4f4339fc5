"""MAML: model-agnostic meta-learning (Finn et al., 2017), as Chen et al. (2019) set it up.

Images [E, S + Q, 3, size, size] → scores [E, Q, N]. Each episode takes a few gradient steps on its support
set, from shared weights, and the adapted network classifies its queries.
"""

import torch
from torch import Tensor, nn

from fsdg.errors import FsdgError
from fsdg.hardware import full_precision
from fsdg.models import adapting
from fsdg.models.method import Method
from fsdg.models.second_order import QuickSecondOrder
from fsdg.models.ways import require_ways


class Logits(nn.Linear):
    """In float32: bfloat16 would round away the lead of one class, which a few small steps give it."""

    def forward(self, features: Tensor) -> Tensor:
        with full_precision(features) as [features]:
            return super().forward(features)


class MAML(Method):
    """Queries are normalised by the support set's statistics, or, with `query_statistics`, by their own."""

    adapts_encoder = static_step = True

    def __init__(
        self,
        backbone: str = "conv4",
        image_size: int = 84,
        ways: int = 5,
        first_order: bool = False,
        query_statistics: bool = False,
        inner_steps: int = 5,
        inner_rate: float = 0.01,
    ) -> None:
        super().__init__(backbone)
        if inner_steps < 1 or not inner_rate > 0:
            raise FsdgError("MAML needs `inner_steps` of 1 or more, and an `inner_rate` above 0.")
        self.classifier = Logits(self.encoder.width(image_size), ways)
        nn.init.zeros_(self.classifier.bias)
        self.first_order, self.transductive = first_order, query_statistics
        self.inner_steps, self.inner_rate = inner_steps, inner_rate

    def forward(self, images: Tensor, labels: Tensor, ways: int) -> Tensor:
        require_ways("MAML", self.classifier.out_features, ways)
        network, scores = nn.Sequential(self.encoder, self.classifier).train(self.training), []
        for episode, truth in zip(images, labels, strict=True):
            support, queries = episode.tensor_split([len(truth)])
            weights = self.adapt(network, support, truth)
            if self.transductive:
                scores.append(adapting.with_batch_statistics(network, weights, queries))
            else:
                weights |= adapting.support_statistics(network, weights, support)
                scores.append(adapting.with_statistics(network, weights, queries))
        return torch.stack(scores)

    def adapt(self, network: nn.Module, support: Tensor, labels: Tensor) -> adapting.Weights:
        """θ ← θ − α∇L(θ), several times. Only second-order training differentiates the gradients."""
        second_order = torch.is_grad_enabled() and not self.first_order
        support = adapting.watched(support) if second_order else support
        weights: adapting.Weights = dict(network.named_parameters())
        with torch.enable_grad(), QuickSecondOrder():
            for _ in range(self.inner_steps):
                loss = self.loss(
                    adapting.with_batch_statistics(network, weights, support)[None], labels[None]
                )
                slopes = adapting.gradients(loss, list(weights.values()), second_order)
                weights = adapting.descend(weights, slopes, self.inner_rate)
        return weights

    def embed(self, images: Tensor) -> Tensor:
        raise FsdgError("MAML has no features apart from an episode. Score it with its own `head`.")
