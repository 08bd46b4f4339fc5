"""ATA: adversarial task augmentation (Wang and Deng, 2021).

An episode's images [E, S + Q, 3, size, size] may pass through a random convolution. Gradient ascent on the
pixels then makes the episode harder, and the model trains on the result.
"""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor

from fsdg.data import ImageSet
from fsdg.errors import FsdgError
from fsdg.hardware import Hardware
from fsdg.models import Method
from fsdg.models.adapting import gradients, in_mode
from fsdg.models.gnn import GNN
from fsdg.samplers import generator
from fsdg.training.episodic import Episodic

if TYPE_CHECKING:
    from fsdg.runs.config import RunConfig

KERNELS = (1, 3, 5, 7, 11, 15)


class AdversarialTasks(Episodic):
    """`unfiltered` is p, the share of steps with no random convolution.

    It and `ascent_rate` default to the authors' values for the GNN. Any other model gets those for TPN.
    """

    def __init__(
        self,
        model: Method,
        domains: Sequence[ImageSet],
        config: "RunConfig",
        hardware: Hardware,
        *,
        tasks: int = 1,
        ascent_steps: int = 5,
        ascent_rate: float | None = None,
        unfiltered: float | None = None,
    ) -> None:
        super().__init__(model, domains, config, hardware, tasks=tasks)
        rate, share = (80.0, 0.5) if isinstance(model, GNN) else (20.0, 0.6)
        rate, share = (
            rate if ascent_rate is None else ascent_rate,
            share if unfiltered is None else unfiltered,
        )
        if not (
            {type(rate), type(share)} <= {int, float} and ascent_steps >= 0 and rate > 0 and 0 <= share <= 1
        ):
            raise FsdgError(
                "ATA needs `ascent_steps` ≥ 0, an `ascent_rate` above 0, and `unfiltered` in [0, 1]."
            )
        self.ascent_steps, self.ascent_rate, self.unfiltered = ascent_steps, rate, share

    def inputs(self, step: int) -> tuple[Tensor, ...]:
        images, *labels = super().inputs(step)
        rng = generator(self.config.seed, "filter", step)
        if rng.random() >= self.unfiltered:
            size = KERNELS[int(rng.random() * len(KERNELS))]
            kernel = images.new_tensor(
                rng.normal(0, 1 / (math.sqrt(3) * size), (3, 3, size, size))
            )  # Xavier's
            images = F.conv2d(images.flatten(0, 1), kernel, padding=size // 2).unflatten(0, images.shape[:2])
        return images, *labels

    def harden(self, images: Tensor, *labels: Tensor) -> Tensor:
        """The steps add up in float32, since bfloat16 would round the small ones away."""
        pixels = images.to(torch.promote_types(images.dtype, torch.float32))
        with in_mode(self.model, False), self.hardware.autocast():
            for _ in range(self.ascent_steps):
                images = images.detach().requires_grad_()
                [slope] = gradients(self.loss(images, *labels), [images])
                # The loss is a mean over the episodes, and each should move as far as it would alone.
                pixels = pixels.add(slope, alpha=self.ascent_rate * self.tasks)
                images = pixels.to(images.dtype)
        return images

    def update(self, *inputs: Tensor) -> Tensor:
        return super().update(self.harden(*inputs), *inputs[1:])
