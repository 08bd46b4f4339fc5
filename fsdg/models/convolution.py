"""A convolution with its batch norm, arranged to pass over the large output as seldom as possible."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsdg.hardware import full_precision
from fsdg.models.narrow_maps import convolve
from fsdg.models.patches import patch_moments
from fsdg.models.pooling import conv_relu_pool

_MOMENTUM = 0.1  # BatchNorm2d's


def absorb(
    weight: Tensor, norm: nn.BatchNorm1d | nn.BatchNorm2d, mean: Tensor, variance: Tensor
) -> tuple[Tensor, Tensor]:
    """With its moments known, batch norm is a scale and a shift, which a weight and a bias absorb."""
    scale = norm.weight * (variance + norm.eps).rsqrt()
    return weight * scale.view(-1, *[1] * (weight.ndim - 1)), norm.bias - mean * scale


class ConvNorm(nn.Module):
    """`BatchNorm2d(Conv2d(x))`, with the test bed's initialisation."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 3,
        stride: int = 1,
        pad: bool = True,
        bias: bool = False,
    ) -> None:
        super().__init__()
        self.stride, self.padding = stride, kernel // 2 if pad else 0
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, self.padding, bias=bias)
        self.norm = nn.BatchNorm2d(outputs)
        nn.init.normal_(self.conv.weight, std=math.sqrt(2 / (kernel * kernel * outputs)))
        self.conv.weight.data = self.conv.weight.data.contiguous(memory_format=torch.channels_last)

    def forward(self, maps: Tensor) -> Tensor:
        if not self.training:
            return convolve(maps, *self.folded(*self.running_moments()), self.stride, self.padding)
        self.track_bias()
        return self.norm(convolve(maps, self.conv.weight, None, self.stride, self.padding))

    def track_bias(self) -> None:
        """Batch statistics cancel the bias, so only the running mean needs it. Call before updating that."""
        if self.conv.bias is not None and self.norm.running_mean is not None:
            self.norm.running_mean.data.add_(self.conv.bias.detach(), alpha=_MOMENTUM / (1 - _MOMENTUM))

    def running_moments(self) -> tuple[Tensor, Tensor]:
        """Of the convolution without its bias."""
        mean, variance = self.norm.running_mean, self.norm.running_var
        assert mean is not None and variance is not None
        return mean if self.conv.bias is None else mean - self.conv.bias, variance

    def folded(self, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
        return absorb(self.conv.weight, self.norm, mean, variance)


class ConvBlock(ConvNorm):
    """A 3×3 convolution, batch norm, ReLU and 2×2 max-pooling."""

    def __init__(self, inputs: int, outputs: int = 64, pool: bool = True, pad: bool = True) -> None:
        super().__init__(inputs, outputs, pad=pad, bias=True)
        self.pool = pool

    def forward(self, maps: Tensor) -> Tensor:
        if not self.pool:
            return super().forward(maps).relu_()
        if not self.training:
            return conv_relu_pool(maps, *self.folded(*self.running_moments()), self.padding)
        if maps.is_cpu and maps.shape[1] == 3 and not maps.requires_grad:
            return conv_relu_pool(maps, *self.folded(*self.batch_moments(maps)), self.padding)
        # ReLU commutes with the maximum, and has a quarter of the work after it.
        return F.max_pool2d(super().forward(maps), 2).relu()

    def batch_moments(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Each channel's mean wᵀμ and variance wᵀΣw, from the patches' μ and Σ, before any convolving."""
        with full_precision(images) as [images]:
            patch_mean, covariance, count = patch_moments(images, self.padding)
            filters = self.conv.weight.permute(0, 2, 3, 1).flatten(1)
            mean, variance = filters @ patch_mean, (filters @ covariance * filters).sum(1).clamp_min(0)
        self.track_bias()
        self.get_buffer("norm.running_mean").lerp_(mean.detach(), _MOMENTUM)
        self.get_buffer("norm.running_var").lerp_(variance.detach() * count / (count - 1), _MOMENTUM)
        return mean, variance
