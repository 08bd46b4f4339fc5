"""Matching networks with full context embeddings (Vinyals et al., 2016), as Chen et al. (2019) set them up.

Support features [E, S, D] and queries [E, Q, D] → log probabilities [E, Q, N]. D is the backbone's channels.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fsdg.hardware import full_precision
from fsdg.models.method import Method


def lstm_step(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """An LSTM's output and cell, from the sums that drive its gates.

    Written out so that constant terms stay outside the loop, and since cuDNN's has no second derivative.
    """
    write, keep, candidate, show = gates.chunk(4, dim=-1)
    cell = torch.addcmul(keep.sigmoid() * cell, write.sigmoid(), candidate.tanh())
    return show.sigmoid() * cell.tanh(), cell


def read_in_order(lstm: nn.LSTMCell, items: Tensor) -> Tensor:
    """The outputs of `lstm` along `items` [E, S, D]."""
    output = cell = torch.zeros_like(items[:, 0])
    outputs, recurrent = [], lstm.weight_hh.to(items.dtype)
    for drive in F.linear(items, lstm.weight_ih, lstm.bias_ih + lstm.bias_hh).unbind(1):
        output, cell = lstm_step(torch.addmm(drive, output, recurrent.T), cell)
        outputs.append(output)
    return torch.stack(outputs, dim=1)


class MatchingNet(Method):
    static_step = True

    def __init__(self, backbone: str = "conv4") -> None:
        super().__init__(backbone)
        width = self.encoder.channels
        self.forwards, self.backwards = nn.LSTMCell(width, width), nn.LSTMCell(width, width)
        self.reader = nn.LSTMCell(2 * width, width)
        self.pairs_at_once = 1_000_000 // width

    def embed(self, images: Tensor) -> Tensor:
        return F.adaptive_avg_pool2d(self.encoder.maps(images), 1).flatten(1)

    def head(self, support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
        context = (
            read_in_order(self.forwards, support),
            read_in_order(self.backwards, support.flip(1)).flip(1),
        )
        with full_precision(support, *context) as terms:
            memory = terms[0] + terms[1] + terms[2]
        with full_precision(self.attend(queries, memory)) as [queries]:
            cosines = F.normalize(queries, dim=-1) @ F.normalize(memory, dim=-1).mT
            attention = (100 * cosines.relu()).softmax(-1)
            return (attention @ F.one_hot(labels, ways).to(attention) + 1e-6).log()

    def attend(self, queries: Tensor, memory: Tensor) -> Tensor:
        """Each query reads the support set S times, through an LSTM that is fed itself and what it read."""
        own_weight, read_weight = self.reader.weight_ih.chunk(2, dim=1)
        drive = F.linear(queries, own_weight, self.reader.bias_ih + self.reader.bias_hh)
        # What is read is a mixture of S vectors, so their products with the weights are mixed instead.
        readable, recurrent = F.linear(memory, read_weight), self.reader.weight_hh.to(drive.dtype)
        state, cell = queries, torch.zeros_like(queries)
        for _ in range(memory.shape[1]):
            with full_precision(state) as [state]:
                attention = (state @ memory.mT).softmax(-1)
            gates = F.linear(state, recurrent).add_(drive).baddbmm_(attention.to(drive.dtype), readable)
            output, cell = lstm_step(gates, cell)
            with full_precision(output) as [output]:
                state = output + queries
        return state
