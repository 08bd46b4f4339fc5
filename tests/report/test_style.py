import re
import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.colors import to_rgb
from matplotlib.markers import MarkerStyle

from fsdg.report.style import colour, marker
from fsdg.runs.methods import METHODS

# What normal, protan and deutan eyes make of linear RGB (Machado et al., 2009, at full severity).
EYES = [
    np.eye(3),
    np.array([[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]]),
    np.array([[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]]),
]
IN_ONE_FIGURE = [
    [
        "FUM(2,2)",
        "FUM(2,2,2)",
        "ProtoNet",
        "MAML",
        "MatchingNet",
        "RelationNet",
        "FEAT",
        "Baseline",
        "Baseline++",
    ],
    ["single", "domain-mix", "domain-switch", "domain-switch+prompter", "domain-switch+teacher", "DSL"],
    ["single", "domain-mix", "DSL", "single+LP", "domain-mix+LP", "DSL+LP"],
    ["FUM(2,2)", "FUM(2,2,2)", "TCN", "ProtoNet", "DSL"],
    ["RelationNet", "RelationNet+FT", "RelationNet+LFT", "RelationNet+ATA", "DSL"],
]


def seen(eye, hue):
    return (eye @ np.array(to_rgb(hue)) ** 2.2).clip(0, 1) ** (1 / 2.2)


@pytest.mark.parametrize("methods", IN_ONE_FIGURE)
def test_methods_that_meet_stay_apart_for_colour_blind_readers(methods):
    for first, second in combinations(methods, 2):
        gap = min(np.linalg.norm(seen(eye, colour(first)) - seen(eye, colour(second))) for eye in EYES)
        assert gap > 0.12, (first, second)


def test_no_two_methods_share_a_colour():
    sizes = [f"FUM({','.join([str(2**level)] * modules)})" for level in range(1, 7) for modules in (1, 2, 3)]
    ablations = [f"FUM(2,2,2) [{option}=False]" for option in ("forget", "update")]
    names = {*METHODS, *sizes, *ablations, *(name for group in IN_ONE_FIGURE for name in group)}
    assert len({colour(name) for name in names}) == len(names)


@pytest.mark.parametrize(
    "spellings",
    [("DSL + LP", "DSL+LP"), ("FUM(4, 4)", "FUM(4,4)"), ("DSL [teacher=False]", "domain-switch+prompter")],
)
def test_spellings_of_one_method_look_the_same(spellings):
    assert len({(colour(name), marker(name)) for name in spellings}) == 1


@settings(derandomize=True)
@given(st.text() | st.from_regex(r"FUM\(\d{1,3}(,\d{1,3}){0,4}\)(\+LP)?", fullmatch=True))
def test_any_name_has_a_look(name):
    assert re.fullmatch("#[0-9a-f]{6}", colour(name))
    assert MarkerStyle(marker(name)).is_filled()


def test_importing_changes_nothing_and_a_new_process_picks_the_same_colour():
    script = """
import sys, fsdg.report
assert not {"matplotlib", "numpy", "torch"} & set(sys.modules)
import matplotlib
from fsdg.report import style
assert not matplotlib.rcParams["axes.grid"] and "torch" not in sys.modules
style.use()
assert matplotlib.rcParams["axes.grid"]
print(style.colour("MyMethod"))
"""
    printed = subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True, check=True)
    assert printed.stdout.strip() == colour("MyMethod")
