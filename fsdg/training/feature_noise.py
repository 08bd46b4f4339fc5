"""FT: feature-wise transformation (Tseng et al., 2020). Training scales and shifts channels at random.

The noise follows a batch norm and is one number a channel, so that norm's weight and bias [C] absorb it. It
then costs no pass over the maps, and the model never holds any of it.
"""

from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.func import functional_call

from fsdg.models import Method
from fsdg.models.adapting import Weights
from fsdg.models.convolution import ConvBlock, ConvNorm
from fsdg.training.episodic import Episodic

SCALE, SHIFT = 0.3, 0.5  # the two deviations, before the softplus


class EpisodeLoss(nn.Module):
    """Lets `functional_call` reach a model's `episode_loss`."""

    def __init__(self, model: Method, ways: int) -> None:
        super().__init__()
        self.model, self.ways = model, ways

    def forward(self, images: Tensor, labels: Tensor, query_labels: Tensor) -> Tensor:
        return self.model.episode_loss(images, labels, query_labels, self.ways)


class FeatureNoise(Episodic):
    @cached_property
    def spreads(self) -> Weights:
        """[2, C] for each noisy norm: those that end a residual block's two branches, or all of Conv-4's."""
        return {
            f"encoder.{name}.norm": layer.norm.weight.new_tensor([[SCALE], [SHIFT]]).repeat(
                1, len(layer.norm.weight)
            )
            for name, layer in self.model.encoder.named_modules()
            if isinstance(layer, ConvBlock)
            or (isinstance(layer, ConvNorm) and name.endswith(("second", "shortcut")))
        }

    def noisy_norms(self) -> Weights:
        """A draw of scale ~ N(1, softplus(θ₁)) and shift ~ N(0, softplus(θ₂)), as new weights and biases."""
        weights = {}
        for norm, spread in self.spreads.items():
            stretch, shift = torch.randn_like(spread) * F.softplus(spread, beta=100)
            weights[f"{norm}.weight"] = self.model.get_parameter(f"{norm}.weight") * (1 + stretch)
            weights[f"{norm}.bias"] = self.model.get_parameter(f"{norm}.bias") * (1 + stretch) + shift
        return weights

    def loss_with(self, weights: Weights, *episodes: Tensor) -> Tensor:
        renamed = {f"model.{name}": weight for name, weight in weights.items()}
        return functional_call(EpisodeLoss(self.model, self.config.ways), renamed, episodes)

    def loss(self, *inputs: Tensor) -> Tensor:
        return self.loss_with(self.noisy_norms(), *inputs)
