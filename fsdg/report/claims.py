"""The papers' claims, each with the effect that the recorded runs show and a computed verdict."""

import math
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from scipy import stats

from fsdg import paths
from fsdg.evaluation.statistics import Estimate
from fsdg.report.table_notes import data_differences
from fsdg.runs.cells import Cell, plan_cells
from fsdg.runs.experiments import Experiment, load_experiments
from fsdg.runs.outcomes import NOT_RUN, Outcome, Records
from fsdg.runs.profiles import get_profile

LEAST_SEEDS = 3
_OF_THE_PROTOCOL = ("source", "steps", "image_size", "queries")  # the rest of a cell's settings always match


@dataclass(frozen=True)
class Finding:
    """One claim in one column of its table."""

    claim: str
    cell: Cell  # of the arm that should be ahead, under the paper's protocol
    published: float | None
    arms: tuple[Outcome, ...] | None

    @property
    def seeds(self) -> int:
        return min(len(arm.runs) for arm in self.arms) if self.arms else 0

    @property
    def effect(self) -> Estimate | None:
        return paired_effect(*self.arms) if self.arms else None

    @property
    def verdict(self) -> str:
        effect = self.effect
        if not (effect and self.arms):
            return NOT_RUN
        if self.seeds < LEAST_SEEDS or effect.low <= 0 <= effect.high:
            return "inconclusive"
        scale = "" if all(map(_follows_the_paper, self.arms)) else " at reduced scale"
        return ("supported" if effect.mean > 0 else "contradicted") + scale


def paired_effect(ahead: Outcome, behind: Outcome) -> Estimate:
    """The difference on the same episodes. From two seeds an arm, its interval covers their spread too."""
    arms = ahead.accuracies, behind.accuracies
    paired, seeds = Estimate.of(arms[0].mean(0) - arms[1].mean(0)), min(map(len, arms))
    if seeds < 2:
        return paired
    error = math.sqrt(sum(np.var(arm.mean(1), ddof=1) / len(arm) for arm in arms))
    # The degrees of freedom of two arms as small as the smaller.
    return Estimate(paired.mean, math.hypot(paired.ci95, stats.t.ppf(0.975, 2 * seeds - 2) * error))


def findings(records: Records) -> list[Finding]:
    claims = tomllib.loads((paths.NOTEBOOKS / "experiments" / "claims.toml").read_text(encoding="utf-8"))
    experiments = load_experiments()
    return [each for claim in claims["claims"] for each in _test(claim, experiments[claim["table"]], records)]


def published_scores(source: str | None = None, target: str | None = None) -> list[Cell]:
    """Every cell of the papers' tables that has a number, or those for one first source and target."""
    return [
        cell
        for experiment in load_experiments().values()
        for cell in plan_cells(experiment, get_profile("paper", experiment.protocol))
        if cell.published and source in (None, cell.config.source[0]) and target in (None, cell.test.target)
    ]


def _test(claim: dict[str, Any], experiment: Experiment, records: Records) -> Iterator[Finding]:
    in_paper, on_laptop = (
        zip(*(_arm(experiment, profile, claim, side) for side in ("ahead", "behind")), strict=True)
        for profile in ("paper", "laptop")
    )
    for cells, stand_ins in zip(in_paper, on_laptop, strict=True):
        numbers = [cell.published_mean for cell in cells if cell.published_mean is not None]
        published = round(numbers[0] - numbers[1], 2) if len(numbers) == 2 else claim.get("published")
        # Other sources still test the claim, at a reduced scale. Another target does not.
        plans = [cells, stand_ins] if stand_ins[0].test.target == cells[0].test.target else [cells]
        pairs = (
            pair
            for plan in plans
            for pair in product(*map(records.budgets, plan))
            if Outcome.comparable(*pair)
        )
        yield Finding(claim["text"], cells[0], published, max(pairs, key=_weight, default=None))


def _arm(experiment: Experiment, profile: str, claim: dict[str, Any], side: str) -> list[Cell]:
    """Its cells, in the form that was published."""
    row, column = (claim[side], None) if isinstance(claim[side], str) else claim[side]
    return [
        cell
        for cell in plan_cells(experiment, get_profile(profile, experiment.protocol))
        if (cell.row.label, cell.row.leak_free) == (row, False)
        and column in (None, cell.column.label)
        and claim.get("where", {}).items() <= cell.column.settings.items()
    ]


def _weight(arms: tuple[Outcome, ...]) -> tuple[bool, int]:
    """Enough seeds for a verdict come first, and then the longest training."""
    return min(len(arm.runs) for arm in arms) >= LEAST_SEEDS, arms[0].runs[0]["config"]["steps"]


def _follows_the_paper(outcome: Outcome) -> bool:
    ours, theirs = outcome.runs[0]["config"], outcome.cell.in_paper.config.describe()
    return all(ours[name] == theirs[name] for name in _OF_THE_PROTOCOL) and not data_differences([outcome])
