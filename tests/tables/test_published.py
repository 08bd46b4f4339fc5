"""The tables as data: complete, consistent with each other, and true to the models."""

import re
import tomllib
from collections import defaultdict

import pytest

from fsdg import FsdgError, paths
from fsdg.files import digest
from fsdg.hardware import Hardware
from fsdg.runs.building import build_model, settle
from fsdg.runs.cells import plan_cells
from fsdg.runs.experiments import choose_experiments, load_experiments
from fsdg.runs.profiles import get_profile

EXPERIMENTS = load_experiments()
CPU = Hardware.choose("cpu", "float32")


def cells(name, profile="paper"):
    return plan_cells(EXPERIMENTS[name], get_profile(profile, EXPERIMENTS[name].protocol))


def published(name, row):
    return [float(cell.published[:5]) for cell in cells(name) if cell.row.label == row and cell.published]


def test_every_table_and_result_figure_is_there():
    wanted = {
        "fum-table": range(2, 17),
        "fum-figure": (6, 7),
        "fum-extra": (1, 2, 3),
        "dsl-table": range(1, 6),
        "dsl-figure": range(3, 9),
        "dsl-extra": (1, 2),
    }
    assert list(EXPERIMENTS) == [f"{kind}-{number}" for kind in wanted for number in wanted[kind]]


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_it_is_well_formed_and_its_notebook_shows_it(name):
    experiment = EXPERIMENTS[name]
    assert f'paper.show(\\"{name}\\")' in (paths.NOTEBOOKS / f"{experiment.notebook}.ipynb").read_text(
        "utf-8"
    )
    assert len({cell.heading for cell in cells(name)}) == len(experiment.columns)
    assert any(any(row.published) for row in experiment.rows) == ("-table-" in name)
    assert bool(experiment.plot) == ("-figure-" in name)
    for row in experiment.rows:
        assert len(row.published) == len(experiment.columns)
        for number in filter(None, row.published):
            assert re.fullmatch(r"[2-8]\d\.\d\d±0\.\d\d", number) or row.quoted


@pytest.mark.parametrize("paper", ["fum", "dsl"])
def test_one_configuration_has_one_number_except_where_declared(paper):
    numbers = defaultdict(dict)
    for name in (name for name in EXPERIMENTS if name.startswith(f"{paper}-table")):
        for cell in cells(name):
            if cell.published:
                numbers[digest([cell.config.describe(), cell.test.describe()])][name] = cell.published
    assert sum(len(places) > 1 for places in numbers.values()) >= 3
    conflicts = [places for places in numbers.values() if len(set(places.values())) > 1]
    shared = tomllib.loads((paths.NOTEBOOKS / "experiments" / f"{paper}.toml").read_text("utf-8"))
    declared = {
        tuple(f"{paper}-table-{n}" for n in each["tables"]): each["note"] for each in shared["disagreements"]
    }
    assert {tuple(places) for places in conflicts} == declared.keys()
    for places in conflicts:
        note = declared[tuple(places)]
        for name, number in places.items():
            assert number in note
            assert any(note in each for each in EXPERIMENTS[name].notes)


@pytest.mark.parametrize(
    ("name", "better", "worse", "gaps"),
    [
        ("dsl-table-1", "DSL (m)", "RelationNet+ATA (s)", [7.13, 5.34, 2.0, 7.45]),
        ("dsl-table-1", "DSL (m)", "RelationNet+LFT (m)", [1.77, 4.92, 2.42, 6.17]),
        ("dsl-table-2", "DSL (m)", "RelationNet+LFT (m)", [8.58, 15.09, 6.75, 11.71]),
        ("dsl-table-5", "DSL+LP", "GNN+LFT", [3.61, 12.33, 0.05, 6.86]),
        ("dsl-table-4", "domain-switch+prompter", "domain-switch", [None, 4.80]),
        ("dsl-table-4", "domain-switch+teacher", "domain-switch", [None, 4.12]),
        ("fum-table-10", "FUM(2,2,2)", "+forget", [None, 5.99, None, 3.26]),
        ("fum-table-10", "FUM(2,2,2)", "+update", [None, 2.24, None, 0.95]),
        ("fum-table-2", "FUM(2,2)", "RelationNet", [None, 1.62, None, None]),
        ("fum-table-3", "FUM(2,2,2)", "RelationNet", [1.66, 1.84, None, None]),
    ],
)
def test_the_numbers_give_the_gaps_that_the_papers_state_in_their_text(name, better, worse, gaps):
    for high, low, gap in zip(published(name, better), published(name, worse), gaps, strict=True):
        assert gap is None or high - low == pytest.approx(gap)


def test_options_are_real_and_not_defaults_and_the_marks_are_true():
    transductive = {}
    for cell in (cell for name in EXPERIMENTS for cell in cells(name, "smoke")):
        config = cell.config
        key = digest([config.label, config.protocol, dict(config.options)])
        if key not in transductive:
            assert settle(config, CPU).options == config.options
            transductive[key] = build_model(config, 8, CPU).transductive
        assert cell.row.transductive == (transductive[key] or cell.test.head == "propagation"), cell.row


def test_a_leak_stands_beside_the_number_and_our_default_under_it():
    maml = [cell for cell in cells("fum-table-9") if cell.row.label == "MAML" and cell.test.shots == 1]
    with_numbers = {(cell.config.variant, cell.test.target) for cell in maml if cell.published}
    assert with_numbers == {("query_statistics=True", target) for target in ("cars", "dogs-120", "flowers")}
    assert ("", "dogs") in {(cell.config.variant, cell.test.target) for cell in maml}
    assert not any(cell.row.label == "RML" for cell in cells("fum-table-4"))


@pytest.mark.parametrize("table", [6, "6", "table-6", "fum-table-6"])
def test_a_number_means_the_table(table):
    assert [each.name for each in choose_experiments("04_fum_tables", table)] == ["fum-table-6"]


def test_a_figure_is_chosen_by_its_word_and_nothing_else_is_guessed():
    assert [each.name for each in choose_experiments("04_fum_tables", "figure-6")] == ["fum-figure-6"]
    for notebook, table in (("04_fum_tables", 10), ("05_fum_ablations", 1), ("07_dsl_ablations", 6)):
        with pytest.raises(FsdgError, match="Choose from"):
            choose_experiments(notebook, table)
