"""Which images form an episode or a batch.

A draw depends only on the seed and its number. So a run resumes at any step with no state to restore,
and the first 600 of 10,000 episodes are the 600 of a shorter test.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fsdg.data import ImageSet
from fsdg.errors import FsdgError, unknown


def generator(seed: int, purpose: str, number: int) -> np.random.Generator:
    """The random stream of one draw. Streams with different purposes are independent."""
    return np.random.default_rng([seed, int.from_bytes(purpose.encode()), number])


def _pick(rng: np.random.Generator, size: int, count: int) -> np.ndarray:
    # Sorting uniform keys is the same on every NumPy release, which `choice` does not promise.
    return rng.random(size).argsort()[:count]


def _draw(rng: np.random.Generator, members: Sequence[np.ndarray], classes: int, each: int) -> np.ndarray:
    """Rows of `classes` distinct classes, each with `each` distinct images."""
    chosen = [members[label] for label in _pick(rng, len(members), classes)]
    return np.stack([rows[_pick(rng, len(rows), each)] for rows in chosen])


def _require(images: ImageSet, classes: int, each: int, need: str, settings: tuple[str, str]) -> None:
    where = f"the {images.split} split of {images.name}"
    if len(images.classes) < classes:
        raise FsdgError(
            f"{need} needs {classes} classes, but {where} has {len(images.classes)}, not counting any "
            f"that the training data also has. Add classes, or lower {settings[0]}."
        )
    sizes = zip(images.classes, map(len, images.members), strict=True)
    short = [f"{name!r} has {size}" for name, size in sizes if size < each]
    if short:
        more = f", and {len(short) - 3} more classes have too few" if len(short) > 3 else ""
        raise FsdgError(
            f"{need} needs {each} different images a class, but in {where} {', '.join(short[:3])}{more}. "
            f"Add images, remove the class, or lower {settings[1]}."
        )


@dataclass(frozen=True)
class Episodes:
    """Rows of an image set with their labels, which count from 0 in each episode."""

    support: np.ndarray  # [episodes, ways × shots]
    support_labels: np.ndarray
    queries: np.ndarray  # [episodes, ways × queries]
    query_labels: np.ndarray
    ways: int

    def __len__(self) -> int:
        return len(self.support)

    def __getitem__(self, part: slice) -> "Episodes":
        return Episodes(
            self.support[part],
            self.support_labels[part],
            self.queries[part],
            self.query_labels[part],
            self.ways,
        )

    def sorted_by_class(self) -> "Episodes":
        """With each query's position giving away its label, to measure what that leak is worth."""
        order = self.query_labels.argsort(1, kind="stable")
        queries, labels = (np.take_along_axis(each, order, 1) for each in (self.queries, self.query_labels))
        return replace(self, queries=queries, query_labels=labels)

    @property
    def rows(self) -> np.ndarray:
        """Each episode's support images, then its queries."""
        return np.concatenate([self.support, self.queries], axis=1)


class EpisodeSampler:
    """N-way K-shot episodes. No image is both support and query."""

    def __init__(
        self, images: ImageSet, ways: int, shots: int, queries: int, seed: int = 0, purpose: str = "test"
    ) -> None:
        need = f"A {ways}-way {shots}-shot episode with {queries} queries a class"
        _require(images, ways, shots + queries, need, ("`ways`", "`shots` or the queries"))
        self.members, self.ways, self.shots, self.queries = images.members, ways, shots, queries
        self.seed, self.purpose = seed, purpose

    def draw(self, numbers: Iterable[int]) -> Episodes:
        labels = np.arange(self.ways)
        support, queries, query_labels = [], [], []
        for number in numbers:
            rng = generator(self.seed, self.purpose, number)
            rows = _draw(rng, self.members, self.ways, self.shots + self.queries)
            # Shuffled, so that a query's position says nothing of its label.
            order = _pick(rng, self.ways * self.queries, self.ways * self.queries)
            support.append(rows[:, : self.shots].ravel())
            queries.append(rows[:, self.shots :].ravel()[order])
            query_labels.append(order // self.queries)
        support_labels = np.tile(labels.repeat(self.shots), (len(support), 1))
        return Episodes(
            np.stack(support), support_labels, np.stack(queries), np.stack(query_labels), self.ways
        )


class DomainSampler:
    """DSL's batches, as rows of `ImageSet.concatenate(domains)`.

    A batch starts with `classes` × `each` images of the first, basic domain. As many again come from
    one other domain in turn ("switch", Eq. 2), from all of them ("mix"), or not at all ("single").
    """

    def __init__(
        self, domains: Sequence[ImageSet], schedule: str, classes: int = 16, each: int = 4, seed: int = 0
    ) -> None:
        if schedule not in ("single", "mix", "switch"):
            raise unknown("schedule", schedule, ("single", "mix", "switch"))
        if schedule != "single" and len(domains) < 2:
            raise FsdgError(f"Domain-{schedule} training needs a basic source and at least one more domain.")
        if min(classes, each) < 1:
            raise FsdgError("`batch_classes` and `batch_images` must be 1 or more.")
        self.members, start = [], 0
        for domain in domains:
            need = f"A batch of {classes} classes × {each} images"
            _require(domain, classes, each, need, ("`batch_classes`", "`batch_images`"))
            self.members.append([rows + start for rows in domain.members])
            start += len(domain)
        self.schedule, self.classes, self.each, self.seed = schedule, classes, each, seed

    def domain(self, step: int) -> int:
        """The domain whose turn it is."""
        return 1 + step % (len(self.members) - 1)

    def draw(self, step: int, purpose: str = "train") -> np.ndarray:
        pools = [self.members[0]]
        if self.schedule == "switch":
            pools.append(self.members[self.domain(step)])
        elif self.schedule == "mix":
            pools.append([rows for domain in self.members[1:] for rows in domain])
        rng = generator(self.seed, purpose, step)
        return np.concatenate([_draw(rng, pool, self.classes, self.each).ravel() for pool in pools])
