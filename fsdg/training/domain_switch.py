"""DSL: domain-switch learning (Hu, Sun and Yang, ICLR 2022), and the schemes that it is compared with.

Each batch has a half from the basic domain and a half from one other domain in turn. On that second half
a prompter softens the cross-entropy, and a teacher holds the learner to what earlier domains taught it.
"""

import copy
from collections import OrderedDict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch.nn.functional as F
from torch import Tensor, nn

from fsdg.data import ImageSet
from fsdg.errors import FsdgError, unknown
from fsdg.hardware import Hardware, full_precision
from fsdg.losses import binary_kl, full_kl, reweighted_cross_entropy
from fsdg.models import Classifier
from fsdg.samplers import DomainSampler
from fsdg.training.remarks import measure_remarks
from fsdg.training.scheme import Scheme
from fsdg.training.snapshots import Snapshots, Weights, classify_with

if TYPE_CHECKING:
    from fsdg.runs.config import RunConfig


class DomainSwitch(Scheme):
    """`lam`, `alpha` and `temperature` are the paper's λ, α and μ. docs/protocols.md explains the rest."""

    model: Classifier

    def __init__(
        self,
        model: Classifier,
        domains: Sequence[ImageSet],
        config: "RunConfig",
        hardware: Hardware,
        *,
        schedule: str = "switch",
        prompter: bool = True,
        teacher: bool = True,
        lam: float = 0.4,
        alpha: float = 0.7,
        temperature: float = 1.25,
        divergence: str = "binary",
        teacher_rounds: int = 1,
        head_a_domain: bool = False,
        batch_statistics: bool = False,
        batch_classes: int = 16,
        batch_images: int = 4,
    ) -> None:
        super().__init__(model, domains, config, hardware)
        if not (0 <= lam <= 1 and 0 <= alpha <= 1 and temperature > 0 and teacher_rounds >= 1):
            raise FsdgError(
                "DSL needs `lam` and `alpha` in [0, 1], `temperature` > 0 and `teacher_rounds` ≥ 1."
            )
        if divergence not in ("binary", "full"):
            raise unknown("divergence", divergence, ("binary", "full"))
        self.sampler = DomainSampler(domains, schedule, batch_classes, batch_images, config.seed)
        self.prompter, self.teacher, self.divergence = prompter, teacher, divergence
        self.lam, self.alpha, self.temperature = lam, alpha, temperature
        self.half = batch_classes * batch_images
        self.snapshots = Snapshots(len(domains) - 1, teacher_rounds) if prompter or teacher else None
        # The frame that a snapshot runs in.
        parts = OrderedDict(encoder=model.encoder, classifier=model.classifier)
        self.twin = copy.deepcopy(nn.Sequential(parts)).train(batch_statistics)
        owners = np.repeat(np.arange(len(domains)), [len(domain.classes) for domain in domains])
        self.owners = self.tensor(owners) if head_a_domain else None

    def inputs(self, step: int, purpose: str = "train") -> tuple[Tensor, ...]:
        rows = self.sampler.draw(step, purpose)
        return self.load(rows, step), self.tensor(self.images.labels[rows])

    def loss(self, *inputs: Tensor) -> Tensor:
        """Eq. 7: basic + α·RCE + (1 − α)·BKLD."""
        images, labels = inputs
        logits = self.own_classes(self.model.classify(images), labels)
        basic = F.cross_entropy(logits[: self.half], labels[: self.half])
        if len(labels) == self.half:
            return basic
        logits, truth = logits[self.half :], labels[self.half :]
        loss = F.cross_entropy(logits, truth)
        if self.snapshots is None or not self.snapshots.ready:
            return basic + loss
        if self.prompter:
            prompted = self.recall(self.snapshots.prompter(), images, labels)
            loss = reweighted_cross_entropy(logits, prompted, truth, self.lam)
        if self.teacher:
            taught = self.recall(self.snapshots.teacher(), images, labels)
            if self.divergence == "binary":
                divergence = binary_kl(logits, taught, truth, self.temperature)
            else:
                divergence = full_kl(logits, taught, self.temperature)
            loss = self.alpha * loss + (1 - self.alpha) * divergence
        return basic + loss

    def update(self, *inputs: Tensor) -> Tensor:
        loss = super().update(*inputs)
        if self.snapshots is not None:
            self.snapshots.take(self.model)
        return loss

    def recall(self, weights: Weights, images: Tensor, labels: Tensor) -> Tensor:
        """A snapshot's logits on a batch's second half. Only batch statistics need the first half too."""
        logits = classify_with(self.twin, weights, images if self.twin.training else images[self.half :])
        return self.own_classes(logits[-self.half :], labels[self.half :])

    def own_classes(self, logits: Tensor, labels: Tensor) -> Tensor:
        """With a head a domain, an image competes only among its own domain's classes."""
        with full_precision(logits) as [logits]:
            if self.owners is None:
                return logits
            # Finite, so that 0 · log 0 stays 0 in the divergences.
            return logits.masked_fill(self.owners != self.owners[labels, None], -1e4)

    def observe(self, step: int) -> dict[str, float]:
        return measure_remarks(self, step)

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"snapshots": list(self.snapshots.ring) if self.snapshots else []}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        if self.snapshots is not None:
            self.snapshots.ring.extend(state["snapshots"])
