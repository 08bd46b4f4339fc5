"""A temporal convolutional network (Bai et al., 2018) in place of FUM's modules, as in FUM's Table 13.

It reads the same channel vector sequences [steps, pairs, features], and returns their last step.
"""

from torch import Tensor, nn

from fsdg.errors import FsdgError
from fsdg.models.causal import CausalConv
from fsdg.models.fum import SequenceMethod


class TemporalBlock(nn.Module):
    """Two weight-normed causal convolutions with kernel 2, and a residual: [2T, P, inputs] → [T, P, outputs].

    The next block has twice the dilation, so the last step depends only on every second output. Dropping
    the others makes each block's dilation the distance between neighbours.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first, self.second = CausalConv(inputs, outputs), CausalConv(outputs, outputs)
        self.shortcut = nn.Identity() if inputs == outputs else nn.Linear(inputs, outputs)

    def forward(self, sequence: Tensor) -> Tensor:
        hidden = self.first(sequence[:-1], sequence).relu()
        past, present = hidden.unflatten(0, (-1, 2)).unbind(1)
        return (self.second(past, present).relu() + self.shortcut(sequence[1::2])).relu_()


class TCN(SequenceMethod):
    """Blocks with dilations 1, 2, 4, …. The default `width` matches FUM(2,2,2)'s size at 84 px."""

    def __init__(self, backbone: str = "conv4", image_size: int = 84, width: int = 86) -> None:
        super().__init__(backbone, image_size)
        if width < 1:
            raise FsdgError(f"TCN needs a `width` of 1 or more, not {width}.")
        inputs = [self.pair_features] + [width] * (self.depth - 1)
        self.read_with(
            nn.Sequential(*(TemporalBlock(each, width) for each in inputs), nn.Flatten(0, 1)), width
        )
