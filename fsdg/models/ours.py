"""The study's own recipe: a classifier whose maps are read as second-order statistics, by a ridge head.

`fsdg.training.recipe` trains it, and `10_beyond` shows what each part is worth.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsdg.errors import FsdgError
from fsdg.hardware import full_precision
from fsdg.models.classifier import Classifier
from fsdg.models.moments import covariance, flatten_peaks, matrix_root, upper_triangle, window

GROUP = 64  # channels in one covariance. A wider map gives several
WIDEST = 256  # a ResNet's last block has too few places, and too many channels, for second-order statistics
SHARPNESS = 8  # makes logits of the ridge's outputs


@dataclass(frozen=True)
class Reading:
    """How a trained encoder is read at test time. Changing it needs no training."""

    covariances: int = 2  # how many blocks give one
    mean: bool = True  # whether the last block gives its mean
    spread: float = 0.25  # of the window on the image's centre
    flip: bool = True
    penalty: float = 0.1


def ridge_head(support: Tensor, labels: Tensor, queries: Tensor, ways: int, penalty: float) -> Tensor:
    """Ridge regression to one-hot labels, about the support's mean. `penalty` is a share of its variance."""
    with full_precision(support, queries) as [support, queries]:
        centre = support.mean(1, keepdim=True)
        support = support - centre
        gram = support @ support.mT
        diagonal = gram.diagonal(dim1=1, dim2=2)
        diagonal += penalty * diagonal.mean(1, keepdim=True) + 1e-8
        weights = torch.linalg.solve(gram, F.one_hot(labels, ways).to(gram))
        return (queries @ support.mT - centre @ support.mT) @ weights


class Ours(Classifier):
    """With `second_order`, the training classifier reads a narrow last map's second moments, not its mean."""

    pairs_at_once = 3_000
    reading = Reading()

    def __init__(
        self, classes: int, backbone: str = "conv4", second_order: bool = True, smoothing: float = 0.1
    ) -> None:
        super().__init__(classes, backbone)
        if not 0 <= smoothing < 1:
            raise FsdgError(f"`smoothing` must be at least 0 and less than 1, not {smoothing}.")
        channels = self.encoder.channels
        self.second_order, self.label_smoothing = second_order and channels <= WIDEST, smoothing
        width = channels * (GROUP + 1) // 2 if self.second_order else channels
        self.classifier = nn.Sequential(
            nn.BatchNorm1d(width, affine=False), nn.Dropout(0.2), nn.Linear(width, classes)
        )

    def classify(self, images: Tensor) -> Tensor:
        maps = self.encoder.maps(images)
        if not self.second_order:
            return self.classifier(maps.mean((2, 3)))
        local = _groups(maps)
        moments = upper_triangle(local.mT @ local).flatten(1) / local.shape[2]
        return self.classifier((moments + 1e-4).sqrt())

    def embed(self, images: Tensor) -> Tensor:
        """Covariances of the deepest narrow blocks, and the last block's mean, each at unit length."""
        reading, views = self.reading, 1 + self.reading.flip
        maps = torch.cat([images, images.flip(3)]) if reading.flip else images
        stages: list[Tensor] = []
        for block in self.encoder.blocks:
            maps = block(maps)
            if maps.shape[1] <= WIDEST:
                stages = [maps, *stages][: reading.covariances]

        def spread_out(maps: Tensor) -> tuple[Tensor, Tensor]:
            """An image and its mirror image give one set of local features. Also the weight of each."""
            local = torch.cat(_groups(maps).chunk(views), dim=2)
            return local, window(maps.shape[2], reading.spread, local).repeat(views) / views

        with full_precision(maps, *stages) as [maps, *stages]:
            parts = [upper_triangle(matrix_root(covariance(*spread_out(each)))) for each in stages]
            if reading.mean:
                local, weights = spread_out(maps)
                parts.append(weights @ local)
        return torch.cat([flatten_peaks(part.flatten(1)) for part in parts], dim=1)

    def head(self, support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
        return SHARPNESS * ridge_head(support, labels, queries, ways, self.reading.penalty)


def _groups(maps: Tensor) -> Tensor:
    """Maps [B, C, side, side] → local features [B, C / GROUP, side², GROUP]."""
    return maps.permute(0, 2, 3, 1).flatten(1, 2).unflatten(2, (-1, GROUP)).transpose(1, 2)
