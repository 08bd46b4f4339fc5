"""Label propagation over one episode's queries (Liu et al., 2020), in loops."""

import numpy as np


def propagate(queries, probabilities, neighbours=10, keep=0.2, alpha=0.5):
    """queries [Q, D], the linear head's probabilities [Q, N] -> scores [Q, N]."""
    count, ways = probabilities.shape
    squared = np.array([[np.sum((a - b) ** 2) for b in queries] for a in queries])

    nearest = [np.argsort(row)[:neighbours] for row in squared]  # a query is its own nearest neighbour
    variance = np.mean([squared[i, j] for i in range(count) for j in nearest[i]])
    weights = np.zeros((count, count))
    for i in range(count):
        for j in nearest[i]:
            weights[i, j] = weights[j, i] = np.exp(-squared[i, j] / (2 * variance))

    degrees = weights.sum(axis=1)
    normalised = np.zeros((count, count))
    for i in range(count):
        for j in range(count):
            normalised[i, j] = weights[i, j] / np.sqrt(degrees[i] * degrees[j])

    seeds = np.zeros((count, ways))
    for way in range(ways):
        for i in np.argsort(-probabilities[:, way])[: max(1, round(keep * count))]:
            seeds[i, way] = probabilities[i, way]
    return np.linalg.inv(np.eye(count) - alpha * normalised) @ seeds
