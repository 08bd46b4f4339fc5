import numpy as np
import pytest

from fsdg import FsdgError, data, paths
from fsdg.data import MissingData
from fsdg.evaluation.pitfalls import repeated_share, repeating_episodes, resampled_estimate
from fsdg.runs.measurements import measured
from fsdg.samplers import EpisodeSampler


@pytest.fixture(scope="module")
def glyphs():
    return data.load("print", "all", 32)


def test_repeats_come_at_the_rate_that_counting_gives(glyphs):
    small = glyphs.keeping(np.isin(np.arange(len(glyphs)), [rows[:25] for rows in glyphs.members]), "cut")
    sampler = EpisodeSampler(small, 5, 5, 15)
    episodes = repeating_episodes(small, sampler, 500)
    # Each image stands twice among 50, and its twin is in one of the 5 support places of the other 49.
    assert repeated_share(episodes) == pytest.approx(100 * 5 / 49, abs=0.6)
    assert repeated_share(sampler.draw(range(500))) == 0
    assert (
        small.labels[episodes.queries]
        == small.labels[episodes.support[:, ::5]][np.arange(500)[:, None], episodes.query_labels]
    ).all()


def test_the_wider_interval_finds_the_spread_between_classes(glyphs):
    ease = np.random.default_rng(0).normal(60, 10, len(glyphs.classes))
    sampler = EpisodeSampler(glyphs, 5, 1, 2)
    found = resampled_estimate(lambda each: ease[glyphs.labels[each.queries]].mean(1), glyphs, sampler, 1000)
    assert found.ci95 == pytest.approx(1.96 * ease.std() * (1 / len(ease) + 1 / 5000) ** 0.5, rel=0.3)


def test_it_adds_little_where_classes_and_images_do_not_matter(glyphs):
    rng, sampler = np.random.default_rng(0), EpisodeSampler(glyphs, 5, 1, 2)
    found = resampled_estimate(lambda each: rng.normal(60, 10, len(each)), glyphs, sampler, 400, halves=200)
    # It would be √6 if the noise of each half's own episodes stayed in.
    assert 0.85 < found.ci95 / (1.96 * 10 / 20) < 1.8


def test_halving_needs_enough_classes():
    digits = data.load("digits", "all", 32)
    with pytest.raises(FsdgError, match="twice `ways`"):
        resampled_estimate(len, digits, EpisodeSampler(digits, 6, 1, 2), 10)


def test_a_measurement_is_recorded_or_made_and_never_both(smoke, tmp_path, monkeypatch, capsys):
    def lacking():
        raise MissingData("fetch it")

    study = smoke()
    monkeypatch.setattr(paths, "RECORDED", tmp_path / "recorded")
    assert list(measured(study, "m", True, lambda: [{"x": 1}])["x"]) == [1]
    assert measured(study, "m", False, lacking).empty and "Not run" in capsys.readouterr().out
    monkeypatch.setattr(paths, "RECORDED", study.output)
    assert list(measured(study, "m", False, lacking)["x"]) == [1]
    assert measured(study, "m", True, lacking).empty and "fetch it" in capsys.readouterr().out
