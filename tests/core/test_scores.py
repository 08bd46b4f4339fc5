import csv
import statistics

import numpy as np
import pytest

from fsdg import FsdgError
from fsdg.evaluation.statistics import Estimate
from fsdg.runs.scores_csv import as_text, from_text
from tests.core.trees import write_tree


def lines(study):
    with (study.results / "smoke" / "scores.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_an_interval_by_hand():
    estimate = Estimate.of(np.array([20.0, 40.0, 20.0, 40.0]))
    assert (estimate.mean, estimate.low, estimate.high) == pytest.approx((30, 20.2, 39.8))
    assert (f"{estimate}", f"{estimate:+.1f}") == ("30.00 ± 9.80", "+30.0 ± 9.8")


def test_95_in_100_intervals_hold_the_true_mean():
    estimates = map(Estimate.of, np.random.default_rng(0).normal(50, 10, (2000, 300)))
    assert np.mean([each.low < 50 < each.high for each in estimates]) == pytest.approx(0.95, abs=0.015)


def test_differences_are_paired_by_episode(smoke):
    study = smoke(episodes=25)
    first, second = (study.score(study.train("ProtoNet", seed=seed)) for seed in (0, 1))
    gaps = [
        100 * (a - b) / 15 for a, b in zip(first.record["correct"], second.record["correct"], strict=True)
    ]
    assert len(set(gaps)) > 1
    assert (first - second).mean == pytest.approx(statistics.mean(gaps))
    assert (first - second).ci95 == pytest.approx(1.96 * statistics.pstdev(gaps) / 5)
    assert first - study.score(first.run, head="centroid") == Estimate(0, 0)
    assert study.score(first.run, episodes=10).record["correct"] == first.record["correct"][:10]


def test_scores_of_different_episodes_refuse_to_pair(smoke):
    study = smoke()
    run = study.train("ProtoNet")
    for change in ({"target": "neon"}, {"shots": 2}, {"test_seed": 1}, {"episodes": 5}):
        with pytest.raises(FsdgError, match="cannot be paired"):
            study.score(run) - study.score(run, **change)


def test_the_csv_has_one_line_a_score(smoke):
    study = smoke()
    run = study.train("FUM", dilation=2)
    score = study.score(run)
    study.score(run, head="propagation")
    study.score(run)
    first, second = lines(study)
    expected = {"profile": "smoke", "method": "FUM(2,2)", "variant": "dilation=2", "backbone": "conv4"}
    expected |= {"source": "print", "target": "chalk", "split": "novel", "shots": "1", "augment": "False"}
    expected |= {"image_size": "32", "steps": "4", "seed": "0", "episodes": "4", "run": run.name}
    assert {name: first[name] for name in expected} == expected
    assert float(first["accuracy"]) == round(100 * sum(score.record["correct"]) / 60, 2)
    assert float(first["ci95"]) == round(score.estimate.ci95, 2)
    assert second["method"] == "FUM(2,2)+LP"

    (study.output / "scores.csv").unlink()
    study.score(run)
    assert lines(study) == [first, second]


def test_the_csv_tells_apart_scores_that_were_measured_differently(smoke):
    study = smoke(precision="float32")
    run = study.train("ProtoNet")
    for change in ({}, {"precision": "bfloat16"}, {"test_seed": 1}, {"test_queries": 2}, {"head": "linear"}):
        study.score(run, **change)
    outcomes = ("accuracy", "ci95", "score")
    assert len({tuple(line[name] for name in line if name not in outcomes) for line in lines(study)}) == 5


def test_a_folders_name_stays_text_in_the_csv(smoke, tmp_path):
    write_tree(tmp_path / "=1+1,é", classes=5)
    study = smoke(data_root=tmp_path)
    study.score(study.train("ProtoNet"), "=1+1,é")
    assert lines(study)[0]["target"] == "'=1+1,é"


@pytest.mark.parametrize("value", ["+1.2 ± 0.3", "=A1", "\tx", "'tis", "plain", "", -3])
def test_the_mark_against_formulas_comes_off_again(value):
    assert from_text(as_text(value)) == value
    assert not str(as_text(str(value))).startswith(("=", "+", "-", "\t"))
