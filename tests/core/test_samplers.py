from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fsdg.data import ImageSet
from fsdg.samplers import DomainSampler, EpisodeSampler

quick = settings(derandomize=True, deadline=None, max_examples=30)
seeds = st.integers(0, 2**40)


@cache
def labelled(classes, least=8):
    """Classes of unequal sizes, interleaved. A sampler needs no pixels."""
    labels = np.random.default_rng(0).permutation(np.arange(classes).repeat(least + np.arange(classes) % 3))
    names = tuple(map(str, range(classes)))
    return ImageSet("made-up", "base", 16, names, names, labels, (), np.arange(len(labels)), ())


@quick
@given(st.integers(2, 9), st.integers(1, 4), st.integers(1, 4), seeds)
def test_episodes_are_balanced_disjoint_and_truly_labelled(ways, shots, queries, seed):
    images = labelled(9)
    drawn = EpisodeSampler(images, ways, shots, queries, seed).draw(range(3))
    for episodes in (drawn, drawn.sorted_by_class()):
        for rows, support, query in zip(
            episodes.rows, episodes.support_labels, episodes.query_labels, strict=True
        ):
            assert len(set(rows)) == ways * (shots + queries)
            assert np.bincount(support).tolist() == [shots] * ways
            assert np.bincount(query).tolist() == [queries] * ways
            meanings = set(zip([*support, *query], images.labels[rows], strict=True))
            assert len(meanings) == len(set(images.labels[rows])) == ways


@quick
@given(seeds, st.integers(0, 10**6))
def test_an_episode_depends_on_its_seed_purpose_and_number_alone(seed, number):
    def rows(numbers, seed=seed, purpose="test"):
        return EpisodeSampler(labelled(9), 5, 2, 3, seed, purpose).draw(numbers).rows[-1].tolist()

    assert rows([number]) == rows([3, 1, number])
    others = [rows([number + 1]), rows([number], seed + 1), rows([number], purpose="train")]
    assert rows([number]) not in others


def test_draws_are_even_and_a_position_says_nothing_of_a_label():
    images = labelled(9)
    drawn = EpisodeSampler(images, 3, 1, 2).draw(range(1500))
    assert set(drawn.support.ravel()) == set(drawn.queries.ravel()) == set(range(len(images)))
    assert np.bincount(images.labels[drawn.support].ravel()) == pytest.approx(500, abs=75)
    assert images.labels[drawn.support].mean(0) == pytest.approx(4, abs=0.3)
    assert drawn.query_labels.mean(0) == pytest.approx(1, abs=0.1)


@quick
@given(st.sampled_from(["single", "mix", "switch"]), st.integers(1, 3), st.integers(0, 10**6), seeds)
def test_a_batch_is_16_classes_of_4_images_from_each_half(schedule, others, step, seed):
    domains = [labelled(16 + index) for index in range(1 + others)]
    owners = np.concatenate([np.full(len(domain), index) for index, domain in enumerate(domains)])
    labels = np.concatenate([100 * index + domain.labels for index, domain in enumerate(domains)])
    rows = DomainSampler(domains, schedule, seed=seed).draw(step)

    assert len(set(rows)) == len(rows) == (64 if schedule == "single" else 128)
    assert set(np.unique(labels[rows], return_counts=True)[1]) == {4}
    assert set(owners[rows[:64]]) == {0} and 0 not in owners[rows[64:]]
    if schedule == "switch":
        assert set(owners[rows[64:]]) == {1 + step % others}
    if schedule == "mix" and others > 1:
        assert len(set(owners[rows[64:]])) > 1
    # The schedules differ in the second half alone, and no draw depends on an earlier one.
    single = DomainSampler(domains, "single", seed=seed)
    assert single.draw(step + 1).tolist() != single.draw(step).tolist() == rows[:64].tolist()
