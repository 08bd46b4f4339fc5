"""LFT: feature-wise transformation whose deviations are learnt (Tseng et al., 2020).

The model takes a trial step on a noisy episode of one source. The loss of the result on another source,
without noise, is differentiated through that step, and trains the deviations [2, C] of each noisy norm.
"""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch
import torch.nn.functional as F
from torch import Tensor

from fsdg.data import ImageSet
from fsdg.errors import FsdgError
from fsdg.hardware import Hardware, full_precision
from fsdg.models import Method
from fsdg.models.adapting import Weights, descend, gradients, in_mode, watched
from fsdg.models.second_order import QuickSecondOrder
from fsdg.samplers import generator
from fsdg.training.feature_noise import FeatureNoise

if TYPE_CHECKING:
    from fsdg.runs.config import RunConfig

RATE, AUXILIARY_BATCH = 1e-3, 16


class LearnedNoise(FeatureNoise):
    def __init__(
        self,
        model: Method,
        domains: Sequence[ImageSet],
        config: "RunConfig",
        hardware: Hardware,
        *,
        tasks: int = 1,
    ) -> None:
        super().__init__(model, domains, config, hardware, tasks=tasks)
        if len(domains) < 2:
            raise FsdgError("LFT learns its noise from two or more sources. Name the others in `domains`.")
        # A linear classifier of the first source's classes, with the bias as its last column.
        shape = len(domains[0].classes), model.encoder.width(config.image_size) + 1
        self.auxiliary = next(model.parameters()).new_zeros(shape)
        self.own = [each.requires_grad_() for each in (self.auxiliary, *self.spreads.values())]
        groups: list[dict[str, Any]] = [
            {"params": self.own[:1]},
            {"params": self.own[1:], "weight_decay": 1e-8},
        ]
        self.own_optimizer = torch.optim.Adam(groups, RATE)

    def inputs(self, step: int) -> tuple[Tensor, ...]:
        """Pseudo-seen episodes, pseudo-unseen episodes, and the auxiliary batch with its weight."""
        config = self.config
        epoch, epochs = step // config.epoch, math.ceil(config.steps / config.epoch)
        keys = generator(config.seed, "roles", epoch).random(len(self.samplers))
        seen, unseen = keys.argsort()[:2].tolist()
        rows = (generator(config.seed, "auxiliary", step).random(AUXILIARY_BATCH) * self.starts[1]).astype(
            int
        )
        weight = self.auxiliary.new_tensor(0.9 ** (20 * epoch // epochs))
        auxiliary = self.load(rows, step), self.tensor(self.images.labels[rows]), weight
        return *self.episodes(seen, step), *self.episodes(unseen, step), *auxiliary

    def update(self, *inputs: Tensor) -> Tensor:
        (seen, *seen_labels), unseen, auxiliary = inputs[:3], inputs[3:6], inputs[6:]
        weights: Weights = dict(self.model.named_parameters())
        self.optimizer.zero_grad()
        self.own_optimizer.zero_grad()
        with self.hardware.autocast():
            with QuickSecondOrder():
                loss = self.loss(watched(seen), *seen_labels)
            slopes = gradients(loss, list(weights.values()), differentiable=True)
            with in_mode(self.model, False):
                transfer = self.loss_with(descend(weights, slopes, RATE), *unseen)
        transfer.backward(inputs=list(self.spreads.values()))
        torch.autograd.backward(list(weights.values()), [slope.detach() for slope in slopes])
        self.auxiliary_loss(*auxiliary).backward()
        self.optimizer.step()
        self.own_optimizer.step()
        return loss.detach()

    def auxiliary_loss(self, images: Tensor, labels: Tensor, weight: Tensor) -> Tensor:
        with self.hardware.autocast():
            logits = F.linear(self.model.encoder(images), self.auxiliary[:, :-1], self.auxiliary[:, -1])
        with full_precision(logits) as [logits]:
            return weight * F.cross_entropy(logits, labels)

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"own": self.own, "own_optimizer": self.own_optimizer.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.own_optimizer.load_state_dict(state["own_optimizer"])
        for tensor, saved in zip(self.own, state["own"], strict=True):
            tensor.detach().copy_(saved.detach())
