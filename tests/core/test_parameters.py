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
