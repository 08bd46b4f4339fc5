"""What a forced run leaves behind."""

import csv

import pytest

from fsdg.training.scheme import Scheme


def test_an_interrupted_forced_run_continues_and_retires_the_old_scores(smoke, monkeypatch):
    study = smoke()
    old = study.train("ProtoNet")
    study.score(old, "chalk")
    step, taken = Scheme.step, []

    def interrupted_once(scheme, number):
        taken.append(number)
        if taken == [0, 1, 2]:
            raise KeyboardInterrupt
        return step(scheme, number + 100)  # other batches, as another machine would give other weights

    monkeypatch.setattr(Scheme, "step", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        smoke(force=True).train("ProtoNet")
    new = study.train("ProtoNet")
    assert taken == [0, 1, 2, 2, 3] and new.record["weights"] != old.record["weights"]
    study.score(new, "neon")
    rows = csv.DictReader((study.output / "scores.csv").read_text("utf-8").splitlines())
    assert [row["target"] for row in rows] == ["neon"]
