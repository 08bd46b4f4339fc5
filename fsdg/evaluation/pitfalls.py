"""Two faults of the usual test, made measurable: repeated images, and an interval that is too narrow."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fsdg.data import ImageSet
from fsdg.errors import FsdgError
from fsdg.evaluation.statistics import Estimate
from fsdg.samplers import Episodes, EpisodeSampler, generator


def repeating_episodes(images: ImageSet, sampler: EpisodeSampler, count: int, least: int = 50) -> Episodes:
    """As from a loader that repeats a class's images up to `least`. A query may then be in the support."""
    rows = np.concatenate([np.resize(members, max(least, len(members))) for members in images.members])
    return _episodes_of(images, rows, sampler, range(count))


def repeated_share(episodes: Episodes) -> float:
    """The percentage of queries that are also in their episode's support set."""
    return 100 * float((episodes.queries[:, :, None] == episodes.support[:, None]).any(2).mean())


def resampled_estimate(
    accuracies: Callable[[Episodes], np.ndarray],
    images: ImageSet,
    sampler: EpisodeSampler,
    count: int,
    halves: int = 40,
) -> Estimate:
    """The mean over `count` episodes, with an interval that also covers the draw of classes and images.

    The mean over a random half of a sample varies about the whole's as the whole's varies about the truth.
    Unlike the bootstrap, halving never puts a class or an image into an episode twice. A class comes and
    goes with its images, so the spread holds both. Halving within classes too would count the images twice.
    """
    if len(images.classes) < 2 * sampler.ways:
        raise FsdgError(
            f"Resampling classes needs twice `ways`, {2 * sampler.ways}, but {images.name} has "
            f"{len(images.classes)}. Lower `ways`, or choose a target with more classes."
        )
    usual, each, results = Estimate.of(accuracies(sampler.draw(range(count)))), max(2, count // 5), []
    for number in range(halves):
        kept = generator(sampler.seed, "half", number).permutation(len(images.classes))[::2]
        rows = np.flatnonzero(np.isin(images.labels, kept))
        results.append(
            accuracies(_episodes_of(images, rows, sampler, range(number * each, (number + 1) * each)))
        )
    # Each half's mean has the noise of its own few episodes too, which is taken out again.
    between = np.var(np.mean(results, axis=1), ddof=1) - np.var(results, axis=1, ddof=1).mean() / each
    return Estimate(usual.mean, float(np.sqrt(usual.ci95**2 + 1.96**2 * max(between, 0))))


def _episodes_of(images: ImageSet, rows: np.ndarray, like: EpisodeSampler, numbers: range) -> Episodes:
    """Episodes from these `rows` alone, which may repeat. They still index `images`."""
    classes, labels = np.unique(images.labels[rows], return_inverse=True)
    names = tuple(images.classes[label] for label in classes)
    chosen = replace(images, classes=names, labels=labels, rows=images.rows[rows])
    drawn = EpisodeSampler(chosen, like.ways, like.shots, like.queries, like.seed).draw(numbers)
    return replace(drawn, support=rows[drawn.support], queries=rows[drawn.queries])
