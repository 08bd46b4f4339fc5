"""The encoders of both test beds: Conv-4, ResNet-10 and ResNet-18."""

from collections.abc import Callable

import torch.nn.functional as F
from torch import Tensor, nn

from fsdg.errors import FsdgError, unknown
from fsdg.models.convolution import ConvBlock, ConvNorm


class Backbone(nn.Module):
    """Images [B, 3, size, size] → vectors [B, width(size)], by way of maps [B, channels, side, side]."""

    channels: int
    blocks: nn.Sequential

    def maps(self, images: Tensor) -> Tensor:
        return self.blocks(images)

    def side(self, image_size: int) -> int:
        raise NotImplementedError

    def width(self, image_size: int) -> int:
        raise NotImplementedError


class Conv4(Backbone):
    channels = 64

    def __init__(self) -> None:
        super().__init__()
        self.blocks = nn.Sequential(*(ConvBlock(inputs) for inputs in (3, 64, 64, 64)))

    def forward(self, images: Tensor) -> Tensor:
        return self.maps(images).flatten(1)

    def side(self, image_size: int) -> int:
        if image_size < 16:
            raise FsdgError(f"Conv-4 halves an image four times: raise `image_size` from {image_size} to 16.")
        return image_size // 16

    def width(self, image_size: int) -> int:
        return self.channels * self.side(image_size) ** 2


class Stem(ConvNorm):
    def __init__(self) -> None:
        super().__init__(3, 64, kernel=7, stride=2)

    def forward(self, maps: Tensor) -> Tensor:
        return F.max_pool2d(super().forward(maps), 3, 2, 1).relu()


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.first, self.second = ConvNorm(inputs, outputs, stride=stride), ConvNorm(outputs, outputs)
        self.shortcut = nn.Identity() if stride == 1 else ConvNorm(inputs, outputs, kernel=1, stride=stride)

    def forward(self, maps: Tensor) -> Tensor:
        return self.second(self.first(maps).relu_()).add_(self.shortcut(maps)).relu_()


class ResNet(Backbone):
    channels = 512

    def __init__(self, blocks_a_stage: int) -> None:
        super().__init__()
        widths = [width for width in (64, 128, 256, 512) for _ in range(blocks_a_stage)]
        self.blocks = nn.Sequential(Stem(), *map(ResidualBlock, [64, *widths], widths))

    def forward(self, images: Tensor) -> Tensor:
        return F.adaptive_avg_pool2d(self.maps(images), 1).flatten(1)

    def side(self, image_size: int) -> int:
        return -(-image_size // 32)

    def width(self, image_size: int) -> int:
        return self.channels


def conv4() -> Backbone:
    return Conv4()


def resnet10() -> Backbone:
    return ResNet(1)


def resnet18() -> Backbone:
    return ResNet(2)


BACKBONES: dict[str, Callable[[], Backbone]] = {"conv4": conv4, "resnet10": resnet10, "resnet18": resnet18}


def build_backbone(name: str) -> Backbone:
    if name not in BACKBONES:
        raise unknown("backbone", name, BACKBONES)
    return BACKBONES[name]()
