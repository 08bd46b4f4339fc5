"""Tables and figures from recorded results."""

import csv

import pytest

from fsdg import paths
from fsdg.report import result_figures, style, tables
from fsdg.report.paper_results import PaperResults
from fsdg.report.table_formats import Table
from fsdg.report.table_notes import notes
from fsdg.runs.experiments import load_experiments
from fsdg.runs.outcomes import Records
from fsdg.runs.profiles import get_profile
from tools.headline import headline

EXPERIMENTS = load_experiments()
TO_CUB = ("miniImageNet→CUB", "1-shot")


def recorded(name):
    return EXPERIMENTS[name], Records(paths.RECORDED).outcomes(
        EXPERIMENTS[name], get_profile("demo", name[:3])
    )


def test_the_largest_budget_is_averaged_over_its_seeds(record):
    record("fum-table-4", "FUM(2,2)", 2, [75, 75], steps=100)
    record("fum-table-4", "FUM(2,2)", 2, [15, 45], seed=0, differences="84×84 px, not full size")
    record("fum-table-4", "FUM(2,2)", 2, [45, 45], seed=1, differences="84×84 px, not full size")
    frame = tables.layout(*recorded("fum-table-4"))
    # The episodes' means are 40 and 60, so the interval is 1.96 × 10 / √2.
    assert list(frame.loc["FUM(2,2)", TO_CUB]) == ["44.57 ± 0.75", "50.00 ± 13.86", "+5.43"]
    assert frame.loc[("ProtoNet", "ours"), TO_CUB] == "not run"
    text = " ".join(notes(*recorded("fum-table-4")))
    for words in ("laptop, 8,000 steps", "mean of 2 seeds", "mini: 84×84 px", "60,000"):
        assert words in text


def test_only_a_run_below_its_profiles_budget_is_marked_short(record):
    record("fum-table-4", "FUM(2,2)", 2, [30, 30], steps=1000)
    record("fum-table-4", "ProtoNet", 2, [30, 30])
    [short] = [line for line in notes(*recorded("fum-table-4")) if "a short run" in line]
    assert "1,000 steps (a short run, 12.5% of the profile's budget)" in short


def test_each_budget_has_its_letter(record):
    record("fum-table-4", "FUM(2,2)", 2, [30, 30], profile="paper")
    record("fum-table-4", "ProtoNet", 2, [30, 30])
    ours = tables.layout(*recorded("fum-table-4"))[TO_CUB].xs("ours", level=1)
    lines = {line[1]: line for line in notes(*recorded("fum-table-4")) if line.startswith("(")}
    assert "60,000 steps (the paper's schedule)" in lines[ours["FUM(2,2)"][-1]]
    assert "8,000 steps," in lines[ours["ProtoNet"][-1]]


def test_an_extra_table_compares_its_rows_at_one_budget(record):
    def shown():
        return [each.estimate.mean if each.scores else None for each in recorded("fum-extra-2")[1][::5]]

    record("fum-extra-2", "FUM(2,2)", 0, [60, 60], profile="paper")
    record("fum-extra-2", "FUM(2,2)", 0, [45, 45])
    assert shown() == [None, None, 80]
    record("fum-extra-2", "ProtoNet", 0, [30, 30])
    record("fum-extra-2", "ProtoNet (temperature 64)", 0, [15, 15], steps=100)
    assert shown() == [40, None, 60]


@pytest.mark.parametrize(
    "changes",
    [
        {"steps": 0},
        {"augment": True},
        {"backbone": "resnet10"},
        {"options": {"dilation": 2}},
        {"protocol": "dsl"},
        {"source": ["cars"]},
        {"shots": 5},
        {"learning_rate": 0.1},
        {"pretrain": {"method": "Baseline"}},
    ],
    ids=str,
)
def test_another_run_does_not_fill_the_cell(record, changes):
    record("fum-table-4", "FUM(2,2)", 2, [30, 30], changes=changes)
    assert {outcome.status for outcome in recorded("fum-table-4")[1]} == {"not run"}


@pytest.mark.parametrize("changes", [{"plateau": 0.1}, {"learning_rate": 0.1}, {"augment": True}], ids=str)
def test_another_run_does_not_enter_the_readmes_table(record, changes):
    record("fum-table-4", "FUM(2,2)", 2, [30, 30])
    record("fum-table-4", "FUM(2,2)", 2, [75, 75], seed=1, changes=changes)
    line = headline().loc["laptop", "fum", "FUM(2,2)", 1]
    assert (line.accuracy, line.seeds) == (40, 1)


def test_a_stand_in_source_gets_its_own_column_and_no_difference(record):
    for row in ("single", "domain-mix"):
        record("dsl-table-3", row, 0, [45, 45])
    frame = tables.layout(*recorded("dsl-table-3"))
    assert [group for group, _ in frame.columns] == ["CUB", "Cars", "CUB (stand-in source)"]
    assert frame.loc[("single", "difference")].tolist() == ["-3.76", "", ""]
    assert frame.loc[("domain-mix", "ours")].tolist() == ["not run", "not run", "60.00 ± 0.00"]
    assert ("domain-mix", "difference") not in frame.index
    assert any("mini+cars+flowers+dogs" in line for line in notes(*recorded("dsl-table-3")))


def test_recorded_results_neither_replace_a_run_nor_its_files(record, smoke):
    record("fum-table-12", "d = 8", 0, [30, 30])
    study = smoke()
    PaperResults(study, "05_fum_ablations", 12).show("fum-table-12")
    assert not (study.results / "runs").exists()
    saved = sorted(path.name for path in (study.output / "tables").iterdir())
    assert saved == [f"fum-table-12-recorded.{kind}" for kind in ("csv", "md", "tex")]
    first = next(csv.DictReader((study.output / "tables" / saved[0]).read_text("utf-8").splitlines()))
    assert [first[name] for name in ("row", "published", "accuracy", "difference")] == [
        "d = 8",
        "39.25",
        "40.0",
        "0.75",
    ]


@pytest.mark.parametrize("name", [name for name in EXPERIMENTS if "figure" in name])
def test_an_empty_figure_says_not_run_on_labelled_axes(record, name):
    axes = result_figures.draw(*recorded(name)).axes
    assert axes[0].get_ylabel()
    assert all(axis.get_xlabel() and axis.texts[0].get_text() == "not run" for axis in axes)


def test_curves_are_means_over_seeds_in_the_methods_colour(record):
    for seed, last in enumerate((40, 50)):
        curve = [{"step": 250, "validation": 30}, {"step": 500, "validation": last}]
        record("fum-figure-6", "ProtoNet", 0, [30, 30], curve=curve, seed=seed)
    one_shot, five_shot = result_figures.draw(*recorded("fum-figure-6")).axes
    [line] = one_shot.lines
    assert (line.get_xydata().tolist(), line.get_color()) == (
        [[250, 30], [500, 45]],
        style.colour("ProtoNet"),
    )
    assert five_shot.texts[0].get_text() == "not run"


def test_a_sweep_puts_each_score_at_its_value(record):
    record("dsl-figure-7", "DSL", 1, [30, 30])
    record("dsl-figure-7", "DSL", 3, [45, 45])
    [axis] = result_figures.draw(*recorded("dsl-figure-7")).axes
    assert axis.lines[0].get_xydata().tolist() == [[0.3, 40], [0.7, 60]]
    assert [text.get_position()[0] for text in axis.texts if text.get_text() == "not run"] == [0, 0.5, 0.9, 1]


def test_a_wide_table_is_printed_in_blocks_that_lose_nothing(record):
    frame = tables.layout(*recorded("fum-table-9"))
    text = repr(Table("Caption", frame, []))
    assert max(map(len, text.splitlines())) <= 120
    assert all(
        text.count(entry) == (frame == entry).sum(axis=None) for entry in set(frame.to_numpy().flat) - {""}
    )
