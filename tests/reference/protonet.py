"""Prototypical networks (Snell et al., 2017)."""


def scores(support, queries):
    """support [N, K, D], queries [Q, D] -> negative squared distances to the class means, [Q, N]."""
    prototypes = support.mean(dim=1)
    return -((queries[:, None] - prototypes[None]) ** 2).sum(dim=2)
