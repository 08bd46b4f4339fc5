"""Convolution, ReLU and 2×2 max-pooling on a CPU, a few images at a time.

The convolution's output is the largest tensor of a step, and moving it through memory costs more than
computing it. Here it never leaves the cache: only the pooled maps and the winning positions do.

The pooling works on the bits of the numbers. Non-negative floats sort as their bit patterns do, and
negative ones read as negative integers, so the integer maximum, clamped at zero, is the ReLU of the float
maximum. That spares converting each bfloat16, and the library's 64-bit indices.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn.grad import conv2d_weight

_BITS = {torch.bfloat16: torch.int16, torch.float32: torch.int32, torch.float64: torch.int64}
_CHUNK_BYTES = 5_500_000
_ROWS, _COLUMNS = 1, 2


def conv_relu_pool(maps: Tensor, weight: Tensor, bias: Tensor, padding: int) -> Tensor:
    """`max_pool2d(relu(conv2d(maps, weight, bias, padding=padding)), 2)`, for 3×3 kernels."""
    if not maps.is_cpu or maps.requires_grad:
        return F.max_pool2d(F.conv2d(maps, weight, bias, padding=padding), 2).relu()
    if torch.is_autocast_enabled("cpu"):
        maps = maps.bfloat16()
    learning = torch.is_grad_enabled() and (weight.requires_grad or bias.requires_grad)
    maps = maps.contiguous(memory_format=torch.channels_last)
    return _ConvReluPool.apply(maps, weight, bias, padding, learning)


def _pairs(pixels: Tensor, dim: int) -> tuple[Tensor, ...]:
    """The first and the second of each pair of rows or columns. An odd one at the end has no pair."""
    return pixels.narrow(dim, 0, pixels.shape[dim] // 2 * 2).unflatten(dim, (-1, 2)).unbind(dim + 1)


class _ConvReluPool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, maps: Tensor, weight: Tensor, bias: Tensor, padding: int, learning: bool) -> Tensor:
        weight, bias, bits = weight.to(maps.dtype), bias.to(maps.dtype), _BITS[maps.dtype]
        height, width = (size + 2 * padding - 2 for size in maps.shape[2:])
        chunk = min(len(maps), 2 * max(1, _CHUNK_BYTES // (2 * height * width * len(weight) * bits.itemsize)))
        pooled = torch.empty(len(maps), height // 2, width // 2, len(weight), dtype=bits)
        halved = pooled.new_empty(chunk, height // 2, width, len(weight))
        if learning:
            top_wins, left_wins = pooled.new_empty(len(maps), *halved.shape[1:]), torch.empty_like(pooled)
            ctx.save_for_backward(maps, weight, pooled, top_wins, left_wins)
            ctx.padding, ctx.chunk_shape = padding, (chunk, height, width, len(weight))
        for start in range(0, len(maps), chunk):
            part = slice(start, start + chunk)
            pixels = F.conv2d(maps[part], weight, bias, padding=padding).permute(0, 2, 3, 1).view(bits)
            top, bottom = _pairs(pixels, _ROWS)
            left, right = _pairs(torch.maximum(top, bottom, out=halved[: len(top)]), _COLUMNS)
            torch.maximum(left, right, out=pooled[part]).clamp_min_(0)
            if learning:
                torch.ge(top, bottom, out=top_wins[part])
                torch.ge(left, right, out=left_wins[part])
            del pixels, top, bottom  # so that the next chunk reuses memory that is still in the cache
        return pooled.view(maps.dtype).permute(0, 3, 1, 2)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        maps, weight, pooled, top_wins, left_wins = ctx.saved_tensors
        gradient, chunk = gradient.permute(0, 2, 3, 1).view(pooled.dtype), ctx.chunk_shape[0]
        whole, halved = pooled.new_zeros(ctx.chunk_shape), torch.zeros_like(top_wins[:chunk])
        parts = []
        for start in range(0, len(maps), chunk):
            part = slice(start, start + chunk)
            spread = pooled[part].clamp_max(1).mul_(gradient[part])
            to_bias = spread.view(maps.dtype).flatten(0, 2).sum(0)
            for dim, first_wins, larger in ((_COLUMNS, left_wins, halved), (_ROWS, top_wins, whole)):
                first, second = _pairs(larger[: len(spread)], dim)
                torch.sub(spread, torch.mul(spread, first_wins[part], out=first), out=second)
                spread = larger[: len(spread)]
            spread = spread.view(maps.dtype).permute(0, 3, 1, 2)
            to_weight = conv2d_weight(maps[part], weight.shape, spread, padding=ctx.padding)
            parts.append((to_weight, to_bias))
        total = torch.promote_types(maps.dtype, torch.float32)
        return None, *(torch.stack(each).sum(0, dtype=total) for each in zip(*parts, strict=True)), None, None
