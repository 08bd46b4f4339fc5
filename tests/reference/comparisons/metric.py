"""Heads: support features [S, ...], labels [S] and query features [Q, ...] → scores [Q, N]."""

import torch
import torch.nn.functional as F
from torch import nn
from torch.func import functional_call

from tests.reference.comparisons.layers import batch_rows, conv_norm, distances, linear, means

LSTM_PARTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


def matchingnet(w, support, labels, queries):
    width = support.shape[1]
    both = {f"{part}_l0": w[f"forwards.{part}"] for part in LSTM_PARTS}
    both |= {f"{part}_l0_reverse": w[f"backwards.{part}"] for part in LSTM_PARTS}
    outputs, _ = functional_call(nn.LSTM(width, width, bidirectional=True).to(support), both, support)
    g = support + outputs[:, :width] + outputs[:, width:]
    cell, reader = nn.LSTMCell(2 * width, width), {part: w[f"reader.{part}"] for part in LSTM_PARTS}
    h, c = queries, torch.zeros_like(queries)
    for _ in support:
        read = (h @ g.T).softmax(1) @ g
        h, c = functional_call(cell, reader, (torch.cat([queries, read], 1), (h, c)))
        h = h + queries
    attention = (100 * F.cosine_similarity(h[:, None], g[None], dim=2).relu()).softmax(1)
    return (torch.stack([attention[:, labels == n].sum(1) for n in labels.unique()], 1) + 1e-6).log()


def relationnet(w, support, labels, queries, batch_statistics):
    x = torch.stack([torch.cat([mean, query]) for query in queries for mean in means(support, labels)])
    padding = int(x.shape[-1] < 10)
    for block in ("first", "second"):
        x = conv_norm(w, f"relation.{block}", x, batch_rows(batch_statistics), padding).relu()
        x = F.max_pool2d(x, 2) if x.shape[-1] > 1 else x
    return linear(w, "relation.output", linear(w, "relation.hidden", x.flatten(1)).relu()).view(
        len(queries), -1
    )


def _set_attention(w, x):
    """Without dropout."""
    query, key, value = (x @ part.T for part in w["attention.projections.weight"].chunk(3))
    mixed = linear(w, "attention.output", (query @ key.T / x.shape[1] ** 0.5).softmax(1) @ value)
    return F.layer_norm(x + mixed, x.shape[1:], w["attention.norm.weight"], w["attention.norm.bias"])


def feat(w, support, labels, queries, temperature):
    return -distances(queries, _set_attention(w, means(support, labels))) / temperature


def feat_contrast(w, features, labels, temperature):
    centres = torch.stack([_set_attention(w, features[labels == n]).mean(0) for n in labels.unique()])
    return F.cross_entropy(-distances(features, centres) / temperature, labels)


def tcn(w, support, labels, queries):
    """Features are [·, channels, area], and the channels are the steps."""

    def causal(name, x, dilation):
        direction = w[f"{name}.direction"]
        weight = w[f"{name}.length"] * direction / direction.norm(dim=(1, 2), keepdim=True)
        return F.conv1d(F.pad(x, (dilation, 0)), weight.mT, w[f"{name}.bias"], dilation=dilation)

    x = torch.stack([torch.cat([mean, query], 1).T for query in queries for mean in means(support, labels)])
    for level in range(6):
        name = f"reader.{level}"
        y = causal(f"{name}.second", causal(f"{name}.first", x, 2**level).relu(), 2**level).relu()
        x = (y + (x if level else linear(w, f"{name}.shortcut", x.mT).mT)).relu()
    length, direction = (w[f"prediction.parametrizations.weight.original{part}"] for part in (0, 1))
    return F.linear(x[:, :, -1], length * direction / direction.norm(), w["prediction.bias"]).view(
        len(queries), -1
    )
