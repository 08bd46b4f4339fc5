"""Running a network with other weights, other statistics or in another mode, and leaving it as it was."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

import torch
from torch import Tensor, nn
from torch.func import functional_call

from fsdg.hardware import full_precision
from fsdg.models.convolution import ConvNorm

type Weights = dict[str, Tensor]


@contextmanager
def in_mode(module: nn.Module, training: bool) -> Iterator[None]:
    before = module.training
    module.train(training)
    try:
        yield
    finally:
        module.train(before)


def gradients(loss: Tensor, of: Sequence[Tensor], differentiable: bool = False) -> tuple[Tensor, ...]:
    """Zero for a tensor that the loss ignores. Outside autocast, which would round the float32 parts."""
    with full_precision(loss):
        return torch.autograd.grad(loss, of, create_graph=differentiable, materialize_grads=True)


def descend(weights: Weights, slopes: Sequence[Tensor], rate: float) -> Weights:
    steps = zip(weights.items(), slopes, strict=True)
    return {name: weight.sub(slope, alpha=rate) for (name, weight), slope in steps}


def watched(images: Tensor) -> Tensor:
    """Images that take Conv-4's plain path: the fused one skips `norm`, and has no second derivative."""
    return images.detach().requires_grad_()


def with_batch_statistics(module: nn.Module, weights: Weights, *inputs: object) -> Tensor:
    """`module` with `weights` in place of its own, normalising by this batch and then forgetting it."""
    scratch = {name: buffer.clone() for name, buffer in module.named_buffers()}
    with in_mode(module, True):
        return functional_call(module, scratch | weights, inputs)


def support_statistics(module: nn.Module, weights: Weights, support: Tensor) -> Weights:
    """The support set's batch statistics, named as the running ones are. Gradients pass through them."""
    found = {}

    def record(name: str, layer: ConvNorm, _: nn.Module, inputs: tuple[Tensor]) -> None:
        with full_precision(*inputs) as [maps]:
            mean = maps.mean((0, 2, 3))
            found[f"{name}.norm.running_var"] = (maps - mean[:, None, None]).square().mean((0, 2, 3))
        found[f"{name}.norm.running_mean"] = mean if layer.conv.bias is None else mean + layer.conv.bias

    with ExitStack() as hooks:
        for name, layer in module.named_modules():
            if isinstance(layer, ConvNorm):
                hooks.enter_context(layer.norm.register_forward_pre_hook(partial(record, name, layer)))
        with_batch_statistics(module, weights, watched(support))
    return found


def with_statistics(module: nn.Module, weights: Weights, images: Tensor) -> Tensor:
    """`module` normalising each image alone, by the statistics among `weights`."""
    with in_mode(module, False):
        return functional_call(module, weights, (images,))


def episode_by_episode(module: nn.Module, *inputs: Tensor) -> Tensor:
    """`module` on inputs [E, ...], normalising each episode by its own batch statistics."""
    episodes = zip(*(each.split(1) for each in inputs), strict=True)
    return torch.cat([with_batch_statistics(module, {}, *episode) for episode in episodes])
