"""An encoder that learns by classifying its training classes, and gets a new linear head for each episode.

This is DSL's model (Hu et al., ICLR 2022; Eq. 1), and the Baseline of Chen et al. (2019).
"""

from torch import Tensor, nn

from fsdg.models.linear_head import linear_head
from fsdg.models.method import Method


class Classifier(Method):
    static_step = True
    pairs_at_once = 100_000
    classifier: nn.Module

    def __init__(self, classes: int, backbone: str = "resnet10", image_size: int = 224) -> None:
        super().__init__(backbone)
        self.classifier = linear = nn.Linear(self.encoder.width(image_size), classes)
        nn.init.zeros_(linear.bias)

    def classify(self, images: Tensor) -> Tensor:
        """Images → logits over the training classes."""
        return self.classifier(self.embed(images))

    def batch_loss(self, images: Tensor, labels: Tensor) -> Tensor:
        """What supervised training minimises."""
        return self.loss(self.classify(images)[None], labels[None])

    def head(self, support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
        return linear_head(support, labels, queries, ways)
