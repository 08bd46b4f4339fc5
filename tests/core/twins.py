"""Gives a fast model the weights of its plain reference, and compares what they compute."""

import torch
from torch import nn


def assert_close(fast, plain, tolerance=1e-9, name=""):
    """Within `tolerance` of the reference's largest entry, which suits tiny gradients too."""
    atol = tolerance * plain.abs().max().item() + 1e-14
    torch.testing.assert_close(fast, plain, rtol=0, atol=atol, msg=lambda text: f"{name} {text}")


def paired_layers(fast, plain):
    kinds = (nn.Conv2d, nn.BatchNorm2d, nn.Linear)
    layers = [[layer for layer in model.modules() if isinstance(layer, kinds)] for model in (fast, plain)]
    return list(zip(*layers, strict=True))


@torch.no_grad()
def share_layers(fast, plain):
    """Batch norm first leaves its initial state, which would hide mistakes. Some scales turn negative."""
    for ours, theirs in paired_layers(fast, plain):
        if isinstance(theirs, nn.BatchNorm2d):
            theirs.weight.uniform_(0.5, 1.5)[::5] *= -1
            theirs.bias.normal_(std=0.2)
            theirs.running_mean.normal_(std=0.2)
            theirs.running_var.uniform_(0.5, 1.5)
        ours.load_state_dict(theirs.state_dict())


def assert_same_state(fast, plain, tolerance=1e-9):
    for ours, theirs in paired_layers(fast, plain):
        for name, value in theirs.state_dict().items():
            if value.is_floating_point():
                assert_close(ours.state_dict()[name], value, tolerance, f"{theirs} {name}")


def assert_same_gradients(fast, plain, tolerance=1e-9):
    for ours, theirs in paired_layers(fast, plain):
        for name, parameter in theirs.named_parameters():
            gradient = ours.get_parameter(name).grad
            if gradient is None:  # allowed only for a bias that batch statistics cancel
                assert isinstance(ours, nn.Conv2d) and name == "bias"
                assert parameter.grad.abs().max() <= tolerance * theirs.weight.grad.abs().max()
            else:
                assert_close(gradient, parameter.grad, tolerance, f"{theirs} {name}")


def fum_head_tensors(plain, pick):
    """`pick` of each parameter after the reference's encoder, in the fast model's names and layout."""
    tensors = {
        name: pick(value) for name, value in plain.named_parameters() if name.startswith(("map", "pred"))
    }
    for index, block in enumerate(plain.blocks):
        convs = [part.conv for part in (block.forget, block.gate, block.content) if part is not None]
        norms, prefix = [conv.parametrizations.weight for conv in convs], f"reader.blocks.{index}.conv"
        tensors[f"{prefix}.length"] = torch.cat([pick(norm.original0) for norm in norms])
        tensors[f"{prefix}.direction"] = torch.cat([pick(norm.original1) for norm in norms]).mT
        tensors[f"{prefix}.bias"] = torch.cat([pick(conv.bias) for conv in convs])
    return tensors


@torch.no_grad()
def share_fum(fast, plain):
    share_layers(fast.encoder, plain.encoder)
    for name, parameter in plain.named_parameters():
        if name.endswith("original0"):  # a length starts as its direction's norm, which hides weight norm
            parameter.mul_(torch.empty_like(parameter).uniform_(1, 3))
    missing, unexpected = fast.load_state_dict(fum_head_tensors(plain, torch.detach), strict=False)
    assert not unexpected and all(name.startswith("encoder.") for name in missing)
