"""Which run and which test stand behind a cell, and which column it may stand in."""

import pytest

from fsdg import FsdgError
from fsdg.runs.cells import plan_cells
from fsdg.runs.experiments import load_experiments
from fsdg.runs.profiles import PROFILES, get_profile

EXPERIMENTS = load_experiments()


def cells(name, profile, row=None, **settings):
    planned = plan_cells(EXPERIMENTS[name], get_profile(profile, name[:3]).override(**settings))
    return [cell for cell in planned if row in (None, cell.row.label)]


@pytest.mark.parametrize("profile", PROFILES)
def test_no_dsl_run_trains_on_its_target_or_loses_a_domain(profile):
    for name in (name for name in EXPERIMENTS if name.startswith("dsl") and name != "dsl-extra-1"):
        for cell in cells(name, profile):
            assert cell.test.target not in cell.config.source
            assert len(set(cell.config.source)) == len(cell.in_paper.config.source) in (1, 4)
            assert cell.test.split == "novel"


@pytest.mark.parametrize("profile", PROFILES)
def test_the_readings_of_dsl_are_compared_on_validation_classes_of_their_sources(profile):
    planned = cells("dsl-extra-1", profile, "DSL")
    held_out = get_profile(profile, "dsl").stand_ins.get("cub", "cub")
    assert all(cell.config == planned[0].config and cell.test.split == "val" for cell in planned)
    assert {cell.test.target for cell in planned} == set(planned[0].config.source) - {held_out}
    assert len(set(planned[0].config.source) - {held_out}) == 4


@pytest.mark.parametrize("profile", PROFILES)
def test_the_readings_of_fum_are_compared_on_validation_classes_of_their_source(profile):
    planned = cells("fum-extra-3", profile)
    assert {(cell.test.target, cell.test.split) for cell in planned} == {(get_profile(profile).source, "val")}


@pytest.mark.parametrize("profile", ["smoke", "demo"])
def test_glyphs_never_take_a_published_column(profile):
    for name in EXPERIMENTS:
        planned = cells(name, profile)
        assert not any(cell.published for cell in planned)
        assert not {cell.heading for cell in planned} & {cell.in_paper.heading for cell in planned}


def test_on_a_laptop_only_rows_with_the_papers_data_get_its_columns():
    def headings(row):
        return [(cell.heading[0], bool(cell.published)) for cell in cells("dsl-table-1", "laptop", row)]

    others = [("Flowers (stand-in)", False), ("Dogs (stand-in)", False)]
    assert headings("MatchingNet (s)") == [("CUB", True), ("Cars", True), *others]
    assert headings("DSL (m)") == [
        ("CUB (stand-in source)", False),
        ("Cars (stand-in source)", False),
        *others,
    ]


def test_a_folder_stands_in_as_source_and_as_target():
    planned = cells("dsl-table-1", "laptop", "DSL (m)", stand_ins="places=./rooms")
    assert planned[0].config.source == ("mini", "cars", "./rooms", "dogs")
    assert (planned[2].config.source, planned[2].test.target) == (("mini", "cub", "cars", "dogs"), "./rooms")


@pytest.mark.parametrize(
    ("name", "pair"),
    [("dsl-table-1", "places=cars"), ("dsl-table-1", "places=./a,cars=./a/"), ("fum-table-4", "cub=mini")],
)
def test_two_names_may_not_share_a_stand_in(name, pair):
    with pytest.raises(FsdgError, match="would be both"):
        cells(name, "laptop", stand_ins=pair)


def test_other_ways_are_not_set_against_the_paper():
    assert {(cell.published, cell.departure) for cell in cells("fum-table-12", "laptop", ways=20)} == {
        ("", "20-way")
    }


def test_table_10_is_large_only_on_real_data_and_unless_the_user_says_otherwise():
    def episodes(profile, **settings):
        return {cell.test.episodes for cell in cells("fum-table-10", profile, **settings)}

    assert episodes("laptop") == episodes("paper") == {10_000}
    assert episodes("smoke") == {get_profile("smoke").episodes}
    assert episodes("laptop", episodes=50) == {50}


def test_tables_and_figures_share_their_runs():
    dsl = cells("dsl-table-2", "laptop", "DSL (m)")[0].config
    assert cells("dsl-table-5", "laptop", "DSL+LP")[0].config == dsl
    assert cells("dsl-extra-1", "laptop", "DSL")[0].config == dsl
    for number in range(3, 9):
        assert dsl in [cell.config for cell in cells(f"dsl-figure-{number}", "laptop")]
