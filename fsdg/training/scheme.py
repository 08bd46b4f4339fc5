"""What the loop asks of a way of training."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from fsdg.data import ImageSet
from fsdg.data.augment import batch, held
from fsdg.hardware import Hardware, to_device
from fsdg.models import Method
from fsdg.samplers import generator

if TYPE_CHECKING:
    from fsdg.runs.config import RunConfig


class Scheme:
    """Subclasses write `inputs` and `loss`. Their keyword-only arguments are options of the method."""

    selects_on_validation = False  # keep the best weights and lower the rate on a plateau, or keep the last

    def __init__(
        self, model: Method, domains: Sequence[ImageSet], config: "RunConfig", hardware: Hardware
    ) -> None:
        self.model, self.config, self.hardware = model, config, hardware
        self.images = held(ImageSet.concatenate(domains), hardware)
        self.optimizer = torch.optim.Adam(
            model.parameter_groups(config.learning_rate), config.learning_rate, fused=True
        )

    def inputs(self, step: int) -> tuple[Tensor, ...]:
        """The batch of this step, on the device."""
        raise NotImplementedError

    def loss(self, *inputs: Tensor) -> Tensor:
        raise NotImplementedError

    def backward(self, *inputs: Tensor, share: float = 1.0) -> Tensor:
        """Add the gradients of `share` times the loss."""
        with self.hardware.autocast():
            loss = share * self.loss(*inputs)
        loss.backward()
        return loss.detach()

    def update(self, *inputs: Tensor) -> Tensor:
        self.optimizer.zero_grad()
        loss = self.backward(*inputs)
        self.optimizer.step()
        return loss

    def step(self, step: int) -> Tensor:
        """Train on one batch. The loss stays on the device."""
        return self.update(*self.inputs(step))

    def observe(self, step: int) -> dict[str, float]:
        """More columns for the learning curve, after `step` steps."""
        return {}

    def state_dict(self) -> dict[str, Any]:
        return {"model": self.model.state_dict(), "optimizer": self.optimizer.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.model.load_state_dict(state["model"])
        self.optimizer.load_state_dict(state["optimizer"])

    def load(self, rows: np.ndarray, step: int) -> Tensor:
        """The training images at `rows`, of any shape, augmented if the run asks for it."""
        rng = generator(self.config.seed, "augment", step) if self.config.augment else None
        images = batch(self.images, rows.ravel(), self.hardware.device, self.hardware.dtype, rng)
        return images.unflatten(0, rows.shape)

    def tensor(self, values: np.ndarray) -> Tensor:
        return to_device(values, self.hardware.device)
