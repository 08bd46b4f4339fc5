"""Causal dilated convolutions with kernel 2, on sequences [steps, pairs, features]."""

import math

import torch
from torch import Tensor, nn


class CausalConv(nn.Module):
    """A weight-normed `Conv1d`: W₀·past + W₁·present + b."""

    def __init__(self, inputs: int, outputs: int, kaiming: bool = False) -> None:
        super().__init__()
        bound = 1 / math.sqrt(2 * inputs)  # Conv1d's initialisation
        self.direction = nn.Parameter(torch.empty(outputs, 2, inputs).uniform_(-bound, bound))
        if kaiming:
            nn.init.kaiming_normal_(self.direction)
        self.length = nn.Parameter(self.direction.detach().norm(dim=(1, 2), keepdim=True))
        self.bias = nn.Parameter(torch.empty(outputs).uniform_(-bound, bound))

    @property
    def weight(self) -> Tensor:
        """[outputs, (past, present), inputs]."""
        return self.direction * (self.length / self.direction.norm(dim=(1, 2), keepdim=True))

    def forward(self, past: Tensor, present: Tensor) -> Tensor:
        weight, bias = self.weight.to(present.dtype), self.bias.to(present.dtype)
        return causal_products(past.flatten(0, 1), present.flatten(0, 1), weight, bias).unflatten(
            0, present.shape[:2]
        )


def causal_products(past: Tensor, present: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """The convolution as two matrix products. `past` belongs to the last rows; earlier ones have none."""
    result = torch.addmm(bias, present, weight[:, 1].T)
    result[len(result) - len(past) :].addmm_(past, weight[:, 0].T)
    return result
