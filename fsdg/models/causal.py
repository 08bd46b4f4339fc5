"""Causal dilated convolutions with kernel 2, on sequences [steps, pairs, features]."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn


class CausalConv(nn.Module):
    """A weight-normed `Conv1d`: W₀·past + W₁·present + b, as two matrix products."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = 1 / math.sqrt(2 * inputs)  # Conv1d's initialisation
        self.direction = nn.Parameter(torch.empty(outputs, 2, inputs).uniform_(-bound, bound))
        self.length = nn.Parameter(self.direction.detach().norm(dim=(1, 2), keepdim=True))
        self.bias = nn.Parameter(torch.empty(outputs).uniform_(-bound, bound))

    def forward(self, past: Tensor, present: Tensor) -> Tensor:
        """`past` may be shorter: it belongs to the last steps, and the earlier ones have zeros."""
        weight = self.direction * (self.length / self.direction.norm(dim=(1, 2), keepdim=True))
        past_weight, present_weight = weight.to(present.dtype).unbind(1)
        result = torch.addmm(self.bias.to(present.dtype), present.flatten(0, 1), present_weight.T)
        past = past.flatten(0, 1)
        result[len(result) - len(past) :].addmm_(past, past_weight.T)
        return result.unflatten(0, present.shape[:2])


class CausalStack(nn.Module):
    """Blocks in a row, each given every step and the one a dilation before it. Returns the last step.

    Only the last step is read, so each block computes just the steps that it depends on: in a final
    module with dilations 1, 2, …, 32 that is 32, 16, …, 1 of them.
    """

    def __init__(self, blocks: Sequence[nn.Module], dilations: Sequence[int]) -> None:
        super().__init__()
        self.blocks, self.dilations = nn.ModuleList(blocks), list(dilations)

    def forward(self, sequence: Tensor) -> Tensor:
        spacing = 1  # between the steps that `sequence` still holds, counted back from the last
        for index, (block, dilation) in enumerate(zip(self.blocks, self.dilations, strict=True)):
            lag = dilation // spacing
            half_suffices = all(later % (2 * dilation) == 0 for later in self.dilations[index + 1 :])
            if half_suffices and lag == 1 and len(sequence) % 2 == 0:
                past, present = sequence.unflatten(0, (-1, 2)).unbind(1)
                sequence, spacing = block(past, present.contiguous()), 2 * spacing
            else:
                sequence = block(sequence[:-lag], sequence)
        return sequence[-1]
