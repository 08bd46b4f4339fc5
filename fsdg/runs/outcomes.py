"""What the records of a results folder say about a table's cells. Needs no torch."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fsdg.evaluation.statistics import Estimate
from fsdg.files import digest
from fsdg.runs.cells import Cell, plan_cells
from fsdg.runs.experiments import Experiment
from fsdg.runs.profiles import Profile, get_profile
from fsdg.runs.scores_csv import episode_accuracies
from fsdg.runs.store import stored_runs

type Record = dict[str, Any]
NOT_RUN, NO_DATA, FAILED = "not run", "no data", "failed"

# A recorded score belongs in a cell if it agrees on these. The rest is its budget, which the notes report.
_OF_THE_RUN = ("method", "revision", "options", "protocol", "backbone", "source", "augment", "ways", "shots")
_OF_THE_OPTIMIZER = ("learning_rate", "plateau")
_OF_THE_TEST = ("target", "split", "ways", "shots", "head")


@dataclass(frozen=True, eq=False)
class Outcome:
    """A cell's runs, one a seed, and their scores on the same episodes; or why it has none."""

    cell: Cell
    runs: Sequence[Record] = ()
    scores: Sequence[Record] = ()
    status: str = ""
    problems: Sequence[str] = ()

    @property
    def accuracies(self) -> np.ndarray:
        """[seeds, episodes]."""
        return np.array([episode_accuracies(score) for score in self.scores])

    @property
    def estimate(self) -> Estimate:
        """Each episode is first averaged over the seeds."""
        return Estimate.of(self.accuracies.mean(0))

    @property
    def budget_share(self) -> float:
        """Its steps, as a share of those that its profile gives the cell."""
        run = self.runs[0]
        return run["config"]["steps"] / self.cell.under(run["profile"]).config.steps

    def comparable(self, other: "Outcome") -> bool:
        """On the same episodes, after the same share of the steps that one profile gives each."""
        scales = {
            (each.scores[0]["episodes"], each.runs[0]["profile"], each.runs[0]["config"]["image_size"])
            for each in (self, other)
        }
        return len(scales) == 1 and math.isclose(self.budget_share, other.budget_share, rel_tol=0.01)


class Records:
    """Every score under a results folder."""

    def __init__(self, results: Path) -> None:
        self._by_kind: dict[str, list[tuple[Record, Record]]] = defaultdict(list)
        for folder, run in stored_runs(results):
            for score in folder.scores():
                self._by_kind[_kind(run["config"], score["test"])].append((run, score))

    def has(self, cell: Cell) -> bool:
        """Whether exactly this cell is stored. The images are not read, so a change in them goes unseen."""
        wanted = cell.config.describe()
        return any(
            score["test"] == cell.test.describe() and _is(run["config"], wanted)
            for run, score in self._like(cell)
        )

    def best(self, cell: Cell) -> Outcome:
        """The largest budget that was run for this cell."""
        return next(iter(self.budgets(cell)), Outcome(cell, status=NOT_RUN))

    def budgets(self, cell: Cell) -> list[Outcome]:
        """Each budget that was run for this cell, the largest first, with each of its seeds once."""
        groups: dict[str, dict[int, tuple[Record, Record]]] = defaultdict(dict)
        for run, score in sorted(self._like(cell), key=lambda pair: pair[1]["finished"]):
            config = run["config"]
            if config["steps"]:
                data = [each["fingerprint"] for each in run["data"]]
                alike = digest([config["steps"], config["image_size"], data, score["episodes"]])
                groups[alike][config["seed"]] = run, score

        def size(seeds: dict[int, tuple[Record, Record]]) -> tuple[Any, ...]:
            run, score = next(iter(seeds.values()))
            config, episodes = run["config"], score["test"]["episodes"]
            as_asked = episodes == cell.test.episodes
            return config["steps"], config["image_size"], len(seeds), as_asked, episodes, score["finished"]

        ordered = (seeds.values() for seeds in sorted(groups.values(), key=size, reverse=True))
        return [Outcome(cell, [run for run, _ in pairs], [score for _, score in pairs]) for pairs in ordered]

    def outcomes(self, experiment: Experiment, profile: Profile) -> list[Outcome]:
        """For the paper's columns, and for those of the stand-ins on real data that have a score."""
        laptop = get_profile("laptop", profile.protocol)
        real = (
            [laptop, replace(laptop, stand_ins=profile.stand_ins)]
            if profile.name in ("laptop", "paper")
            else [laptop]
        )
        found = self._shown(plan_cells(experiment, get_profile("paper", profile.protocol)))
        others = [cell for each in real for cell in plan_cells(experiment, each) if cell.departure]
        own = _distinct(self._shown(others))
        scored = {each.cell.scenario for each in own if each.scores}
        return found + [each for each in own if each.cell.scenario in scored]

    def _shown(self, cells: list[Cell]) -> list[Outcome]:
        """An extra table has only its rows to compare, so each of its columns keeps to one budget."""
        if not (cells and cells[0].experiment.extra):
            return list(map(self.best, cells))
        shown: dict[Cell, Outcome] = {}
        for heading in dict.fromkeys(cell.heading for cell in cells):
            column = [self.budgets(cell) for cell in cells if cell.heading == heading]
            shown |= {each.cell: each for each in _at_the_commonest_budget(column)}
        return [shown.get(cell) or Outcome(cell, status=NOT_RUN) for cell in cells]

    def _like(self, cell: Cell) -> list[tuple[Record, Record]]:
        return self._by_kind.get(_kind(cell.config.describe(), cell.test.describe()), [])


def _at_the_commonest_budget(rows: list[list[Outcome]]) -> list[Outcome]:
    """Of the rows that have it. Among budgets that as many rows have, it is the longest."""
    choices = (
        [match for row in rows if (match := next(filter(outcome.comparable, row), None))]
        for row in rows
        for outcome in row
    )
    return max(choices, key=lambda each: (len(each), each[0].runs[0]["config"]["steps"]), default=[])


def _distinct(outcomes: Iterable[Outcome]) -> list[Outcome]:
    return list(
        {(each.cell.row.label, each.cell.row.leak, each.cell.heading): each for each in outcomes}.values()
    )


def _kind(config: Record, test: Record) -> str:
    pretrain = config["pretrain"] and config["pretrain"]["method"]
    of_run = [config[name] for name in (*_OF_THE_RUN, *_OF_THE_OPTIMIZER)]
    return digest([of_run, pretrain, [test[name] for name in _OF_THE_TEST]])


def _is(stored: Record, planned: Record) -> bool:
    """The precision "auto" takes torch to settle, so here it stands for any."""
    if planned["precision"] == "auto":
        settled = {"precision": stored["precision"]}
        planned = planned | settled | {"pretrain": planned["pretrain"] and planned["pretrain"] | settled}
    return stored == planned
