"""Verdicts, from made-up records."""

import tomllib

import pytest

from fsdg import paths
from fsdg.report.claims import findings
from fsdg.runs.outcomes import Records


def across_domains():
    """FUM against ProtoNet, from miniImageNet to CUB, with one shot."""
    return next(each for each in findings(Records(paths.RECORDED)) if "across" in each.claim)


def arms(record, fum, protonet, **settings):
    """One run a number, which is its correct queries of 75 in both episodes."""
    for row, counts in (("FUM(2,2)", fum), ("ProtoNet", protonet)):
        for seed, count in enumerate(counts):
            record("fum-table-4", row, 2, [count, count], seed=seed, **settings)


def test_every_claim_finds_its_cells_and_a_published_lead(record):
    found = findings(Records(paths.RECORDED))
    claims = tomllib.loads((paths.NOTEBOOKS / "experiments" / "claims.toml").read_text(encoding="utf-8"))
    assert {(each.claim, each.cell.experiment.name) for each in found} == {
        (claim["text"], claim["table"]) for claim in claims["claims"]
    }
    assert {each.verdict for each in found} == {"not run"}
    assert all(each.published > 0 for each in found if each.published is not None)
    assert across_domains().published == 10.41


@pytest.mark.parametrize(
    ("fum", "protonet", "settings", "verdict"),
    [
        ([45, 46, 47], [30, 31, 32], {}, "supported at reduced scale"),
        ([30, 31, 32], [45, 46, 47], {}, "contradicted at reduced scale"),
        ([45, 46, 47], [30, 31, 32], {"profile": "paper"}, "supported"),
        ([45, 46, 47], [30, 31, 32], {"profile": "paper", "steps": 9}, "supported at reduced scale"),
        (
            [45, 46, 47],
            [30, 31, 32],
            {"profile": "paper", "differences": "small"},
            "supported at reduced scale",
        ),
        ([45, 46, 47], [30, 31], {}, "inconclusive"),
        ([25, 35, 45], [30, 31, 32], {}, "inconclusive"),
        ([45, 46, 47], [], {}, "not run"),
    ],
)
def test_the_verdict(record, fum, protonet, settings, verdict):
    arms(record, fum, protonet, **settings)
    assert across_domains().verdict == verdict


def test_the_interval_is_students_over_the_seeds(record):
    arms(record, [42, 45, 48], [27, 30, 33])
    # 56, 60, 64 against 36, 40, 44: a deviation of 4 in each arm, and t(4) = 2.776.
    effect = across_domains().effect
    assert (effect.mean, effect.ci95) == pytest.approx((20, 2.776 * 4 * (2 / 3) ** 0.5), abs=0.01)


def test_arms_with_different_budgets_are_never_compared(record):
    arms(record, [60, 60, 60], [])
    arms(record, [], [30, 31, 32], steps=100)
    assert across_domains().verdict == "not run"
    arms(record, [15, 16, 17], [], steps=100)
    assert across_domains().verdict == "contradicted at reduced scale"
