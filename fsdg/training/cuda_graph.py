"""Replays a training step as one CUDA graph, since launching Conv-4's many small kernels takes longer
than running them. Only `cuda_tuning` turns it on.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from fsdg.training.domain_switch import DomainSwitch
from fsdg.training.episodic import Episodic
from fsdg.training.scheme import Scheme
from fsdg.training.supervised import Supervised

_WARM_UP_STEPS = 3  # real steps, which allocate Adam's state and let cuDNN choose its kernels


class GraphedStep:
    """`scheme.step`, for a scheme whose `update` launches the same kernels each time."""

    def __init__(self, scheme: Scheme) -> None:
        self.scheme, self.warm_steps = scheme, 0
        self.captured_rates: list[float] = []
        for group in scheme.optimizer.param_groups:
            group["capturable"] = True

    def __call__(self, step: int) -> Tensor:
        inputs = self.scheme.inputs(step)
        if self.warm_steps < _WARM_UP_STEPS:
            self.warm_steps += 1
            return self._on_a_side_stream(inputs)
        rates = [group["lr"] for group in self.scheme.optimizer.param_groups]
        if rates != self.captured_rates:  # a graph holds the rate as a constant
            self.inputs, self.graph = [each.clone() for each in inputs], torch.cuda.CUDAGraph()
            with torch.cuda.graph(self.graph):
                self.loss = self.scheme.update(*self.inputs)
            self.captured_rates = rates
        for captured, fresh in zip(self.inputs, inputs, strict=True):
            captured.copy_(fresh)
        self.graph.replay()
        return self.loss.clone()

    def _on_a_side_stream(self, inputs: tuple[Tensor, ...]) -> Tensor:
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            loss = self.scheme.update(*inputs)
        torch.cuda.current_stream().wait_stream(side)
        return loss


def stepper(scheme: Scheme) -> Callable[[int], Tensor]:
    """What trains on one batch."""
    # A subclass may change its rate or its state on the host, and so do DSL's snapshots.
    static = type(scheme) in (Episodic, Supervised) or (type(scheme) is DomainSwitch and not scheme.snapshots)
    return (
        GraphedStep(scheme) if scheme.hardware.tuned and static and scheme.model.static_step else scheme.step
    )
