"""Ordinary classification of the training classes, in shuffled passes over the images."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from torch import Tensor

from fsdg.data import ImageSet
from fsdg.hardware import Hardware
from fsdg.models import Classifier
from fsdg.samplers import generator
from fsdg.training.scheme import Scheme

if TYPE_CHECKING:
    from fsdg.runs.config import RunConfig


class Supervised(Scheme):
    model: Classifier

    def __init__(
        self, model: Classifier, domains: Sequence[ImageSet], config: "RunConfig", hardware: Hardware
    ) -> None:
        super().__init__(model, domains, config, hardware)
        self.batch = min(config.entry.batch or 16, len(self.images))
        self.current_pass, self.order = -1, np.arange(0)

    def inputs(self, step: int) -> tuple[Tensor, ...]:
        number, place = divmod(step, len(self.images) // self.batch)
        if number != self.current_pass:
            keys = generator(self.config.seed, "pass", number).random(len(self.images))
            self.current_pass, self.order = number, keys.argsort()
        rows = self.order[place * self.batch : (place + 1) * self.batch]
        return self.load(rows, step), self.tensor(self.images.labels[rows])

    def loss(self, *inputs: Tensor) -> Tensor:
        return self.model.batch_loss(*inputs)
