import pytest

from fsdg import FsdgError, open_study


def edited(cell):
    namespace = {"In": ["", cell]}
    exec(cell, namespace)
    return open_study(namespace)


def test_a_parameters_cell_may_be_edited_in_place():
    profile = edited('profile="laptop"\nways=3\nmy_note=1').profile
    assert (profile.name, profile.ways) == ("laptop", 3)
    with pytest.raises(FsdgError, match=r"'stpes'.*Did you mean 'steps'"):
        edited('profile = "demo"\nstpes = 5')


def test_a_kernel_with_no_history_still_reads_the_parameters():
    profile = open_study({"In": [""], "profile": "smoke", "steps": 7}).profile
    assert (profile.name, profile.steps) == ("smoke", 7)
