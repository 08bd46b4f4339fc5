"""DSL's memory of the learner: its prompter and its teacher come from one ring of snapshots."""

from collections import deque

import torch
from torch import Tensor, nn

from fsdg.models.adapting import Weights


class Snapshots:
    """The weights and batch-norm statistics after each of the last `rounds` × `domains` updates."""

    def __init__(self, domains: int, rounds: int = 1) -> None:
        self.domains = domains
        self.ring: deque[Weights] = deque(maxlen=domains * rounds)

    @property
    def ready(self) -> bool:
        """Whether the first round is over."""
        return len(self.ring) >= self.domains

    def take(self, model: nn.Module) -> None:
        self.ring.append({name: value.clone() for name, value in float_state(model).items()})

    def prompter(self) -> Weights:
        """The learner one round ago, just after it last trained on the domain that comes next."""
        return self.ring[-self.domains]

    def teacher(self) -> Weights:
        """Eq. 5: the mean of the snapshots."""
        first, *rest = self.ring
        share = 1 / len(self.ring)
        mean = {name: value * share for name, value in first.items()}
        for snapshot in rest:
            for name, value in snapshot.items():
                mean[name].add_(value, alpha=share)
        return mean


def float_state(model: nn.Module) -> Weights:
    return {name: value for name, value in model.state_dict().items() if value.is_floating_point()}


@torch.no_grad()
def classify_with(twin: nn.Module, weights: Weights, images: Tensor) -> Tensor:
    """The logits of `twin` with `weights` in place of its own, which leaves them as they are."""
    if twin.training:  # batch norm writes to its running statistics
        weights = weights | {name: weights[name].clone() for name in weights if ".running_" in name}
    return torch.func.functional_call(twin, weights, (images,))
