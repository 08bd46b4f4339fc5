"""FT, LFT and ATA around ProtoNet on Conv-4. An episode is its images, support labels and query labels."""

import torch
import torch.nn.functional as F

from tests.reference.comparisons.layers import batch_rows, conv4, distances, means


def episode_loss(w, episode, training, noise=None):
    images, labels, query_labels = episode
    features = conv4(w, images, batch_rows(training), noise).flatten(1)
    scores = -distances(features[len(labels) :], means(features[: len(labels)], labels))
    return F.cross_entropy(scores, query_labels)


def draw_noise(spread):
    stretch, shift = torch.randn_like(spread)
    return 1 + stretch * F.softplus(spread[0], beta=100), shift * F.softplus(spread[1], beta=100)


def lft_gradients(w, spreads, seen, unseen):
    """Of the model's weights, by name, and of the deviations."""
    names = [name for name in w if w[name].requires_grad]
    loss = episode_loss(w, seen, True, [draw_noise(spread) for spread in spreads])
    slopes = dict(
        zip(names, torch.autograd.grad(loss, [w[n] for n in names], create_graph=True), strict=True)
    )
    stepped = w | {name: w[name] - 1e-3 * slope for name, slope in slopes.items()}
    return slopes, torch.autograd.grad(episode_loss(stepped, unseen, False), spreads)


def hardened(w, episode, rate, steps):
    images = episode[0].clone().requires_grad_()
    optimizer = torch.optim.SGD([images], lr=rate, maximize=True)
    for _ in range(steps):
        optimizer.zero_grad()
        episode_loss(w, (images, *episode[1:]), False).backward(inputs=[images])
        optimizer.step()
    return images.detach()
