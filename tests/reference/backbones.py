"""Conv-4, ResNet-10 and ResNet-18 from stock layers, as in the test bed of Chen et al. (2019)."""

import math

from torch import nn


def initialise(network):
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            height, width = layer.kernel_size
            nn.init.normal_(layer.weight, std=math.sqrt(2 / (height * width * layer.out_channels)))
    return network


def conv_block(inputs, outputs, padding=1, pool=True):
    layers = [nn.Conv2d(inputs, outputs, 3, padding=padding), nn.BatchNorm2d(outputs), nn.ReLU()]
    if pool:
        layers.append(nn.MaxPool2d(2))
    return nn.Sequential(*layers)


def conv4():
    """[B, 3, 84, 84] -> [B, 64, 5, 5]."""
    return initialise(nn.Sequential(*[conv_block(inputs, 64) for inputs in (3, 64, 64, 64)]))


class BasicBlock(nn.Module):
    def __init__(self, inputs, outputs, stride):
        super().__init__()
        self.residual = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(),
            nn.Conv2d(outputs, outputs, 3, padding=1, bias=False),
            nn.BatchNorm2d(outputs),
        )
        self.shortcut = nn.Identity()
        if inputs != outputs:
            self.shortcut = nn.Sequential(
                nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)
            )

    def forward(self, x):
        return (self.residual(x) + self.shortcut(x)).relu()


def resnet(blocks_a_stage):
    layers = [
        nn.Conv2d(3, 64, 7, stride=2, padding=3, bias=False),
        nn.BatchNorm2d(64),
        nn.ReLU(),
        nn.MaxPool2d(3, stride=2, padding=1),
    ]
    inputs = 64
    for outputs in (64, 128, 256, 512):
        for _ in range(blocks_a_stage):
            layers.append(BasicBlock(inputs, outputs, stride=1 if inputs == outputs else 2))
            inputs = outputs
    return initialise(nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten()))


def resnet10():
    """[B, 3, H, W] -> [B, 512]."""
    return resnet(1)


def resnet18():
    """[B, 3, H, W] -> [B, 512]."""
    return resnet(2)
