"""NSAE: the noise-enhanced supervised autoencoder (Liang et al., 2021).

It learns to classify an image, to redraw it, and to classify the redrawing. At test time a copy is tuned on
each support set: images [E, S + Q, 3, size, size] → logits [E, Q, N].
"""

import copy
from collections.abc import Callable, Iterable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsdg.errors import FsdgError
from fsdg.hardware import full_precision
from fsdg.models.adapting import support_statistics, with_statistics
from fsdg.models.classifier import Classifier
from fsdg.models.linear_head import MOMENTUM, RATE, WEIGHT_DECAY, initial_weights


class Decoder(nn.Module):
    """Vectors → 512 → 32 maps a sixteenth of the size → four doublings → images [B, 3, size, size]."""

    def __init__(self, width: int, image_size: int) -> None:
        super().__init__()
        self.size, self.side = image_size, -(-image_size // 16)
        self.dense = nn.Sequential(nn.Linear(width, 512), nn.ReLU(), nn.Linear(512, 32 * self.side**2))
        self.doublings = nn.ModuleList(nn.ConvTranspose2d(32, outputs, 2, 2) for outputs in (32, 32, 32, 3))

    def forward(self, features: Tensor) -> Tensor:
        maps = self.dense(features).unflatten(1, (32, self.side, self.side))
        maps = maps.contiguous(memory_format=torch.channels_last)
        for doubling in self.doublings:
            maps = doubling(maps.relu())
        return maps[..., : self.size, : self.size]


def _pixel_error(redrawn: Tensor, images: Tensor) -> Tensor:
    with full_precision(redrawn, images) as [redrawn, images]:
        return F.mse_loss(redrawn, images)


def _minimise(loss: Callable[[], Tensor], parameters: Iterable[Tensor], steps: int) -> None:
    optimizer = torch.optim.SGD(parameters, RATE, MOMENTUM, weight_decay=WEIGHT_DECAY, fused=True)
    for _ in range(steps):
        optimizer.zero_grad()
        with torch.enable_grad(), full_precision(loss()) as [value]:
            value.backward()
        optimizer.step()


class NSAE(Classifier):
    """The tuning takes `redraw_steps` and then `classify_steps`, each on the whole support set."""

    adapts_encoder = True
    validation_head = "linear"

    def __init__(
        self,
        classes: int,
        backbone: str = "resnet10",
        image_size: int = 224,
        redraw_steps: int = 3,
        classify_steps: int = 15,
    ) -> None:
        super().__init__(classes, backbone, image_size)
        if min(redraw_steps, classify_steps) < 0:
            raise FsdgError("NSAE's `redraw_steps` and `classify_steps` must be 0 or more.")
        self.width, self.redraw_steps, self.classify_steps = (
            self.encoder.width(image_size),
            redraw_steps,
            classify_steps,
        )
        self.decoder = Decoder(self.width, image_size)

    def batch_loss(self, images: Tensor, labels: Tensor) -> Tensor:
        features = self.embed(images)
        redrawn = self.decoder(features)
        original = self.loss(self.classifier(features)[None], labels[None])
        return original + _pixel_error(redrawn, images) + super().batch_loss(redrawn, labels)

    def forward(self, images: Tensor, labels: Tensor, ways: int) -> Tensor:
        features = []
        for episode, truth in zip(images, labels, strict=True):
            support = episode[: len(truth)]
            encoder = self.tuned(support, truth, ways)
            features.append(with_statistics(encoder, support_statistics(encoder, {}, support), episode))
        support, queries = torch.stack(features).tensor_split([labels.shape[1]], dim=1)
        return self.head(support, labels, queries, ways)

    def tuned(self, support: Tensor, labels: Tensor, ways: int) -> nn.Module:
        """A copy of the encoder that has learnt to redraw the support set, and then to classify it."""
        autoencoder = copy.deepcopy(nn.Sequential(self.encoder, self.decoder)).train()
        _minimise(
            lambda: _pixel_error(autoencoder(support), support), autoencoder.parameters(), self.redraw_steps
        )
        encoder, layer = (
            autoencoder[0],
            initial_weights(ways, self.width).to(next(self.parameters())).requires_grad_(),
        )

        def error() -> Tensor:
            return self.loss(F.linear(encoder(support), layer[:, :-1], layer[:, -1])[None], labels[None])

        _minimise(error, [*encoder.parameters(), layer], self.classify_steps)
        return encoder
