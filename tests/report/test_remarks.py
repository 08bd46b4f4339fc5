import pytest

from fsdg.report.remarks import REMARKS, lead, remarks_table
from fsdg.runs.cells import plan_cells
from fsdg.runs.experiments import load_experiments
from fsdg.runs.outcomes import Outcome
from fsdg.runs.profiles import get_profile

[CELL] = plan_cells(load_experiments()["dsl-figure-3"], get_profile("laptop", "dsl"))


def point(prompter, teacher):
    """The helpers' leads over the learner, in both measures and on every domain."""
    return {
        f"{model}_{place}_{measure}": 50 + more
        for model, more in {"learner": 0, "prompter": prompter, "teacher": teacher}.items()
        for place in ("next", "latest", "former")
        for measure in ("accuracy", "probability")
    }


def findings(*points):
    run = {"curve": list(points), "config": {"steps": 10}}
    return remarks_table([Outcome(CELL, [run])])["finding"].tolist()


def test_a_lead_has_students_interval_and_skips_the_first_round():
    first = next(iter(REMARKS.values()))
    found = lead([{"step": 1}, point(1, 0), point(2, 0), point(3, 0)], first, "probability")
    assert (found.mean, found.ci95) == pytest.approx((2, 4.303 / 3**0.5), abs=0.001)


def test_a_teacher_that_always_leads_bears_out_half_of_remark_3():
    assert findings(point(5, 5), point(5.1, 5.1)) == ["holds", "reversed", "holds"]
    assert findings(point(-5, 3), point(-5.1, -3)) == ["reversed", "not seen", "not seen"]


def test_each_remark_is_judged_by_its_own_measure():
    points = [point(n, n) | {"prompter_next_accuracy": 0, "teacher_former_probability": 0} for n in (5, 5.1)]
    assert findings(*points) == ["holds", "reversed", "holds"]


def test_a_lead_that_one_seed_carries_is_counted_as_one():
    runs = [{"curve": [point(n, 0)] * 20, "config": {"steps": 10}} for n in (9, -1, -1)]
    first = remarks_table([Outcome(CELL, runs)]).iloc[0]
    assert (first["finding"], first["seeds ahead"]) == ("holds", "1 of 3")


def test_one_point_or_no_run_gives_no_finding():
    assert findings(point(5, 5)) == []
    assert remarks_table([Outcome(CELL)]).empty


def test_a_real_curve_has_every_column_that_the_remarks_read(smoke):
    run = smoke("dsl", steps=6).train("DSL")
    assert len(findings(*run.record["curve"])) == len(REMARKS)
