"""FUM's forget-update block as one operation, with its gradient written out.

With the three convolutions stacked as z = (forget, gate, candidate), Eq. 10 and 11 are one product:

    (σ(forget) ⊙ x,  σ(gate) ⊙ tanh(candidate))  =  σ(z) ⊙ (x, tanh(candidate), 0)

Sequences carry spare zero features, which the new ones fill in place. Nothing is split or joined, so each
pass runs over whole, aligned rows, where a slice of 50 features would be handled one number at a time.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

from fsdg.models.causal import causal_products


def _aligned(features: int) -> int:
    return -(-features // 16) * 16


def forget_update(sequence: Tensor, weight: Tensor, bias: Tensor, lag: int, halve: bool) -> Tensor:
    """One block, for a `weight` [C + 2f, 2, C], on a `sequence` [steps, pairs, C or more, the rest zeros].

    With `halve`, the lag is 1 and only every second step is computed. The spare features of `sequence`
    are written to.
    """
    outputs, _, inputs = weight.shape
    width, (steps, pairs, had) = _aligned(outputs), sequence.shape
    if had != width:
        sequence = F.pad(sequence, (0, width - had))
    if halve:
        sequence, lag = sequence.unflatten(0, (-1, 2)).transpose(0, 1), steps // 2
    weight = F.pad(weight.to(sequence.dtype), (0, _aligned(inputs) - inputs, 0, 0, 0, width - outputs))
    bias = F.pad(bias.to(sequence.dtype), (0, width - outputs))
    added = (outputs - inputs) // 2
    past, present = slice(0, max(0, steps - lag) * pairs), slice(lag * pairs * halve, None)
    new, candidate = slice(inputs, inputs + added), slice(inputs + added, outputs)
    rows = _ForgetUpdate.apply(sequence.reshape(-1, width), weight, bias, (past, present, new, candidate))
    return rows.view(-1, pairs, width)


class _ForgetUpdate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor, places: tuple[slice, ...]) -> Tensor:
        past, present, new, candidate = ctx.places = places
        rows = rows.data  # the block before never reads the spare features again
        read = rows[:, : weight.shape[2]]
        logits = causal_products(read[past], read[present], weight, bias)
        candidates = logits[:, candidate].contiguous().tanh_()
        rows[present, new] = candidates
        gates = logits.sigmoid_()
        ctx.save_for_backward(rows, weight, gates, candidates)
        return gates * rows[present]

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        past, present, new, candidate = ctx.places
        rows, weight, gates, candidates = ctx.saved_tensors
        to_rows = torch.empty_like(rows)
        to_rows[: present.start] = 0
        to_values = torch.mul(gradient, gates, out=to_rows[present])
        to_logits = to_values * rows[present]
        to_logits.addcmul_(to_logits, gates, value=-1)  # σ′ = σ·(1 − σ)
        to_logits[:, candidate] = to_values[:, new].contiguous() * (1 - candidates.square())
        read, to_read = rows[:, : weight.shape[2]], to_rows[:, : weight.shape[2]]
        with_past = to_logits[len(to_logits) - past.stop :]
        to_read[present].addmm_(to_logits, weight[:, 1])
        to_read[past].addmm_(with_past, weight[:, 0])
        to_weight = torch.stack([with_past.T @ read[past], to_logits.T @ read[present]], dim=1)
        return to_rows, to_weight, to_logits.sum(0), None
