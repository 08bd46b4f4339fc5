"""A researcher's own method, in a file of its own."""

import importlib
import linecache
import sys

import pytest
import torch

from fsdg import FsdgError
from fsdg.models import Method, ProtoNet, nearest_centroid

HELPERS = """
def soften(scores):
    return scores / 11
"""
METHOD = """
import functools

import torch

import own_helpers
from fsdg.models import Method, nearest_centroid

SCALE = 12
OFFSET = torch.tensor([13.0])


def sharpen(scores, power):
    return scores * 14 * power


sharpened = functools.partial(sharpen, power=15)


@functools.cache
def floor():
    return -16


def shifted(scores):
    return scores + 17


class Parent(Method):
    margin: int = 18


class Mine(Parent):
    def __init__(self, backbone="conv4", temperature=19.0):
        super().__init__(backbone)
        self.temperature = temperature

    def head(self, support, labels, queries, ways):
        scores = shifted(nearest_centroid(support, labels, queries, ways)) * SCALE * OFFSET * 20
        return own_helpers.soften(sharpened(scores)) / self.temperature + floor() + self.margin
"""
EDITS = {
    "a function of an imported module": "11",
    "a constant": "12",
    "a tensor constant": "13",
    "a function behind a partial": "14",
    "a partial's argument": "15",
    "a cached function": "16",
    "a function": "17",
    "a parent's attribute": "18",
    "a default": "19",
    "the head": "20",
}


@pytest.fixture
def define(tmp_path, monkeypatch):
    """Writes the method's two files, with one number changed, and imports them afresh."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for name in ("own_helpers", "own_method"):
            sys.modules.pop(name, None)
        linecache.clearcache()
        importlib.invalidate_caches()

    def load(number="no number"):
        (tmp_path / "own_helpers.py").write_text(HELPERS.replace(number, "99"))
        (tmp_path / "own_method.py").write_text(METHOD.replace(number, "99"))
        forget()
        return importlib.import_module("own_method").Mine

    yield load
    forget()


def test_it_trains_once_and_pairs_with_a_built_in_method(smoke, define, steps_taken):
    study = smoke()
    run = study.train(define(), temperature=2)
    assert study.train(define(), temperature=2.0).record == run.record and len(steps_taken) == 4
    assert run.model().temperature == 2
    score, other = study.score(run), study.score(study.train("ProtoNet"))
    assert (score.row["method"], score.row["variant"]) == ("Mine", "temperature=2.0")
    assert (score - other).mean == pytest.approx(score.accuracy - other.accuracy)


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_names_another_run(smoke, define, edit):
    study = smoke()
    before = study.folder(study.configure(define())).path
    assert study.folder(study.configure(define(EDITS[edit]))).path != before


def test_reading_its_annotations_does_not_rename_a_run(smoke, define):
    study, method = smoke(), define()
    before = study.folder(study.configure(method)).path
    assert method.__base__.__annotations__ == {"margin": int}
    assert study.folder(study.configure(method)).path == before


def test_the_same_head_gives_the_built_in_methods_weights(smoke):
    class Centroids(Method):
        def head(self, support, labels, queries, ways):
            return nearest_centroid(support, labels, queries, ways)

    assert smoke().train(Centroids).record["weights"] == smoke().train("ProtoNet").record["weights"]


def test_scores_that_are_not_numbers_are_an_error_and_never_an_accuracy(smoke):
    class Broken(ProtoNet):
        def head(self, support, labels, queries, ways):
            return super().head(support, labels, queries, ways) * (torch.nan if ways == 4 else 1)

    study = smoke()
    run = study.train(Broken)
    with pytest.raises(FsdgError, match="not numbers"):
        study.score(run, ways=4)
    assert not list(run.folder.scores())
