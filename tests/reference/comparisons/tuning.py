"""The methods that take gradient steps on a support set: MAML, Baseline++ and NSAE. All on Conv-4."""

import torch
import torch.nn.functional as F

from fsdg.models.linear_head import batches, initial_weights
from tests.reference.comparisons.layers import conv4, linear

ALL = slice(None)


def maml(w, support, labels, queries, first_order, query_statistics):
    def network(w, images, rows):
        return linear(w, "classifier", conv4(w, images, rows).flatten(1))

    w = {name: weight for name, weight in w.items() if weight.requires_grad}
    for _ in range(5):
        loss = F.cross_entropy(network(w, support, ALL), labels)
        slopes = torch.autograd.grad(loss, list(w.values()), create_graph=not first_order)
        w = {name: w[name] - 0.01 * slope for name, slope in zip(w, slopes, strict=True)}
    if query_statistics:
        return network(w, queries, ALL)
    return network(w, torch.cat([support, queries]), slice(len(support)))[len(support) :]


def cosine_logits(features, direction, length, scale):
    return scale * length * F.cosine_similarity(features[:, None], direction[None], dim=2)


def cosine_head(support, labels, queries, ways):
    direction = initial_weights(ways, support.shape[1])[:, :-1].to(support).clone()
    layer = [direction.requires_grad_(), direction.detach().norm(dim=1).requires_grad_()]
    optimizer = torch.optim.SGD(layer, lr=0.01, momentum=0.9, dampening=0.9, weight_decay=0.001)
    for rows in batches(len(support)):
        optimizer.zero_grad()
        F.cross_entropy(cosine_logits(support[rows], *layer, 2), labels[rows]).backward()
        optimizer.step()
    return cosine_logits(queries, *layer, 2).detach()


def _redraw(w, features, size):
    x = linear(w, "decoder.dense.2", linear(w, "decoder.dense.0", features).relu())
    x = x.view(len(x), 32, -(-size // 16), -1)
    for level in range(4):
        name = f"decoder.doublings.{level}"
        x = F.conv_transpose2d(x.relu(), w[f"{name}.weight"], w[f"{name}.bias"], stride=2)
    return x[:, :, :size, :size]


def nsae_loss(w, images, labels):
    features = conv4(w, images, ALL).flatten(1)
    redrawn = _redraw(w, features, images.shape[-1])
    both = features, conv4(w, redrawn, ALL).flatten(1)
    return F.mse_loss(redrawn, images) + sum(
        F.cross_entropy(linear(w, "classifier", f), labels) for f in both
    )


def nsae_features(w, images, labels, redraw_steps, classify_steps):
    """Of the support set and then the queries, after tuning."""
    w = {name: weight.detach().clone().requires_grad_() for name, weight in w.items() if weight.requires_grad}
    support = images[: len(labels)]
    layer = initial_weights(len(labels.unique()), w["classifier.weight"].shape[1]).to(images).requires_grad_()

    def redrawing(features):
        return F.mse_loss(_redraw(w, features, images.shape[-1]), support)

    def classifying(features):
        return F.cross_entropy(features @ layer[:, :-1].T + layer[:, -1], labels)

    for loss, steps in ((redrawing, redraw_steps), (classifying, classify_steps)):
        optimizer = torch.optim.SGD([*w.values(), layer], lr=0.01, momentum=0.9, weight_decay=0.001)
        for _ in range(steps):
            optimizer.zero_grad()
            loss(conv4(w, support, ALL).flatten(1)).backward()
            optimizer.step()
    return conv4(w, images, slice(len(labels))).flatten(1).detach()
