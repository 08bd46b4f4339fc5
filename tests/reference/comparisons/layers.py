"""Plain layers. `w` maps names to weights and running statistics."""

import torch
import torch.nn.functional as F


def linear(w, name, x):
    return F.linear(x, w[f"{name}.weight"], w.get(f"{name}.bias"))


def norm(w, name, x, batch):
    """Batch norm on [B, C, ...], by the running statistics, or by those of `batch`, which then move them."""
    x = x.movedim(1, -1)
    if batch is None:
        mean, variance = w[f"{name}.running_mean"], w[f"{name}.running_var"]
    else:
        samples = batch.movedim(1, -1).flatten(0, -2)
        mean, variance = samples.mean(0), samples.var(0, correction=0)
        for kind, value in (("mean", mean), ("var", samples.var(0))):
            if f"{name}.running_{kind}" in w:
                w[f"{name}.running_{kind}"] = w[f"{name}.running_{kind}"].lerp(value.detach(), 0.1)
    return ((x - mean) / (variance + 1e-5).sqrt() * w[f"{name}.weight"] + w[f"{name}.bias"]).movedim(-1, 1)


def conv_norm(w, name, x, rows, padding=1):
    """`rows` is the slice of the batch that gives the statistics, or None for the running ones."""
    x = F.conv2d(x, w[f"{name}.conv.weight"], w.get(f"{name}.conv.bias"), padding=padding)
    return norm(w, f"{name}.norm", x, None if rows is None else x[rows])


def conv4(w, x, rows, noise=None):
    """Maps. `noise` has a scale and a shift [C] for each block."""
    for block in range(4):
        x = conv_norm(w, f"encoder.blocks.{block}", x, rows)
        if noise:
            x = noise[block][0][:, None, None] * x + noise[block][1][:, None, None]
        x = F.max_pool2d(x.relu(), 2)
    return x


def means(support, labels):
    return torch.stack([support[labels == label].mean(0) for label in labels.unique()])


def distances(first, second):
    return (first[:, None] - second[None]).square().sum(-1)


def batch_rows(training):
    return slice(None) if training else None
