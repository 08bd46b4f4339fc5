"""Batch norm's second derivative in a few passes, for MAML and LFT on a CPU.

PyTorch composes it from dozens of whole-tensor products and sums, which cost more than all the convolutions.
With r = 1/σ, x̂ = r·(x − μ) and P(v) = v − mean(v) − x̂·mean(v·x̂), a first backward pass turns the gradient g
into γ·r·P(g), Σg·x̂ and Σg. Their own derivatives are again made of P and such sums, so its kernel serves.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.overrides import TorchFunctionMode


class QuickSecondOrder(TorchFunctionMode):
    """For a forward pass that will be differentiated twice."""

    def __torch_function__(self, func: Callable, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is F.batch_norm and kwargs["training"] and args[0].is_cpu and args[0].dim() == 4:
            maps, *running = args
            return _Norm.apply(
                maps, kwargs["weight"], kwargs["bias"], running, kwargs["momentum"], kwargs["eps"]
            )
        return func(*args, **kwargs or {})


def _backward(g: Tensor, x: Tensor, gamma: Tensor, mean: Tensor, r: Tensor, sums_only: bool = False) -> Any:
    """γ·r·P(g), Σg·x̂ and Σg. The kernel is fast only where both tensors have one layout."""
    g, x = (each.contiguous(memory_format=torch.channels_last) for each in (g, x))
    wanted = [not sums_only, True, True]
    return torch.ops.aten.native_batch_norm_backward(g, x, gamma, None, None, mean, r, True, 0, wanted)


def _affine(x: Tensor, mean: Tensor, scale: Tensor, shift: Tensor | None = None) -> Tensor:
    """scale·(x − mean) + shift in one pass, with the channels' numbers in full precision."""
    return torch.native_batch_norm(x, scale, shift, mean, torch.ones_like(mean), False, 0, 0)[0]


class _Norm(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, gamma: Tensor, beta: Tensor, running: Any, momentum: float, eps: float
    ) -> Tensor:
        y, mean, r = torch.native_batch_norm(x, gamma, beta, running[0], running[1], True, momentum, eps)
        ctx.save_for_backward(x, gamma, mean, r)
        return y

    @staticmethod
    def backward(ctx: Any, g: Tensor) -> Any:
        return *_NormBackward.apply(g, *ctx.saved_tensors), None, None, None


class _NormBackward(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, g: Tensor, x: Tensor, gamma: Tensor, mean: Tensor, r: Tensor) -> Any:
        slopes = _backward(g, x, gamma, mean, r)
        ctx.save_for_backward(g, x, gamma, mean, r, *slopes[1:])
        return slopes

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, u: Tensor, a: Tensor, b: Tensor) -> Any:
        """The derivatives of γ·r·T + a·Σg·x̂ + b·Σg, where T = Σu·P(g)."""
        g, x, gamma, mean, r, sum_gx, sum_g = ctx.saved_tensors
        count, zero, one = x.numel() // len(mean), torch.zeros_like(mean), torch.ones_like(mean)
        projected, sum_ux, sum_u = _backward(u, x, gamma, mean, r)
        t = _backward(u, g, one, zero, one, sums_only=True)[1] - (sum_u * sum_g + sum_ux * sum_gx) / count
        by_x = _backward(g, x, a - gamma * r * sum_ux / count, mean, r)[0]
        by_x += _affine(projected, zero, -r * sum_gx / count)
        by_x += _affine(x, mean, -gamma * t * r**3 / count)
        return projected.add_(_affine(x, mean, a * r, b)), by_x, r * t, None, None
