"""The parameters `rows`, `columns` and `seeds`."""

import csv

import numpy as np
import pytest

from fsdg import FsdgError
from fsdg.cli import main
from fsdg.commands.jobs import plan_jobs
from fsdg.report import result_figures
from fsdg.report.paper_results import PaperResults
from fsdg.runs.cells import plan_cells
from fsdg.runs.experiments import load_experiments
from fsdg.runs.outcomes import NOT_RUN, Outcome
from fsdg.runs.profiles import get_profile
from fsdg.runs.selection import choose_columns, choose_rows, with_seeds

EXPERIMENTS = load_experiments()


@pytest.mark.parametrize("rows", ["FUM(2,2),ProtoNet", "ProtoNet, FUM(2, 2)", ["FUM(2,2)", "ProtoNet"]])
def test_a_comma_in_a_label_does_not_split_it(rows):
    [table] = choose_rows([EXPERIMENTS["fum-table-4"], EXPERIMENTS["fum-table-15"]], rows)
    assert [row.label for row in table.rows] == ["ProtoNet", "FUM(2,2)"]


def test_every_table_takes_its_labels_joined_by_commas():
    for table in EXPERIMENTS.values():
        rows = tuple(row for row in table.rows if not row.quoted)
        assert choose_rows([table], ",".join(row.label for row in rows))[0].rows == rows


@pytest.mark.parametrize("rows", ["ProtoNet,FUM(2,3)", "RML", "", [], 3])
def test_a_row_that_cannot_be_run_is_an_error(rows):
    with pytest.raises(FsdgError, match="Unknown row"):
        choose_rows([EXPERIMENTS["fum-table-4"]], rows)


def test_each_table_of_a_command_gets_its_own_rows():
    jobs = plan_jobs(
        ["fum-table-4", "fum-table-15", "dsl-table-3"], {"profile": "smoke", "rows": "single,MAML"}
    )
    assert {job.name: job.parameters["rows"] for job in jobs} == {
        "fum-table-4": ["MAML"],
        "dsl-table-3": ["single"],
    }


@pytest.mark.parametrize(
    "columns",
    [
        "source=mini,shots=5",
        " shots = 5, Source=mini",
        {"source": "mini", "shots": 5},
        ["source=mini", "label=5-shot"],
    ],
)
def test_chosen_columns_keep_their_own_published_numbers(columns):
    [table] = choose_columns([EXPERIMENTS["fum-table-3"], EXPERIMENTS["fum-table-4"]], columns)
    cells = plan_cells(table, get_profile("paper"))
    assert [cell.published for cell in cells if cell.row.label == "FUM(2,2)"] == ["56.45±0.80"]


def test_any_column_can_be_chosen_by_its_settings():
    for table in EXPERIMENTS.values():
        for column in table.columns:
            plain = {name: value for name, value in column.settings.items() if name != "domains"}
            assert (
                column in choose_columns([table], ",".join(f"{k}={v}" for k, v in plain.items()))[0].columns
            )


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("shot=5", "Did you mean 'shots=5'"),
        ("cub", "Unknown"),
        ("", "Unknown"),
        (5, "Unknown"),
        ("shots=1,shots=5", "No one column"),
    ],
)
def test_a_column_that_is_not_there_is_an_error(columns, message):
    with pytest.raises(FsdgError, match=message):
        choose_columns([EXPERIMENTS["fum-table-4"]], columns)


@pytest.mark.filterwarnings("error")
def test_a_sweeps_default_point_goes_by_its_label_and_can_be_drawn_alone():
    [figure] = choose_columns([EXPERIMENTS["dsl-figure-6"]], "label=0.4")
    [cell] = plan_cells(figure, get_profile("paper", "dsl"))
    assert not cell.config.options
    low, high = result_figures.draw(figure, [Outcome(cell, status=NOT_RUN)]).axes[0].get_xlim()
    assert low < 0.4 < high


def test_a_command_leaves_out_the_tables_and_the_runs_of_other_columns(tmp_path, capsys):
    words = "run fum-table-2 fum-table-3 fum-table-4 --dry-run --profile smoke -p rows ProtoNet -p columns"
    assert main([*words.split(), "source=mini,augment=false,shots=5", "--results", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    assert "Table 3" not in printed and "counted once: 0 of 1 runs are done" in printed


def test_further_seeds_are_the_runs_that_the_setting_gives():
    def cell(seed):
        return plan_cells(EXPERIMENTS["dsl-table-1"], get_profile("paper", "dsl").override(seed=seed))[0]

    assert cell(3).config.pretrain
    assert [each.config for each in with_seeds([cell(3)], 2)] == [cell(3).config, cell(4).config]


def test_a_cell_shows_the_mean_of_its_seeds_and_a_dry_run_counts_them(smoke, capsys):
    study = smoke(steps=1)
    paper = PaperResults(study, "05_fum_ablations", 15, train=True, rows="Fixed-d", seeds=2)
    paper.show("fum-table-15")
    lines = list(csv.DictReader((study.output / "tables/fum-table-15.csv").read_text("utf-8").splitlines()))
    first = next(line for line in lines if line["accuracy"])
    runs = [study.train("FUM(4)", dilation=2, seed=seed) for seed in (0, 1)]
    assert first["runs"].split() == [run.name for run in runs]
    target = paper.outcomes["fum-table-15"][0].cell.test
    assert float(first["accuracy"]) == round(np.mean([study.score(run, target).accuracy for run in runs]), 2)
    assert {line["row"] for line in lines} == {"Fixed-d"}
    words = "run fum-table-15 --dry-run --profile smoke -p device cpu -p steps 1 -p rows Fixed-d -p seeds 3"
    assert main([*words.split(), "--results", str(study.results)]) == 0
    assert "4 of 6 runs are done" in capsys.readouterr().out
