"""Whether DSL's Remarks 1 and 3 hold, from the measurements along its learning curves."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from fsdg.evaluation.statistics import Estimate
from fsdg.runs.outcomes import Outcome, Record


class Remark(NamedTuple):
    """It says that `ahead` is above `behind` in `measure`, on the domains at `place` in the round."""

    ahead: str
    behind: str
    place: str
    measure: str


REMARKS = {
    "1: prompter leads, next domain": Remark("prompter", "learner", "next", "probability"),
    "3: learner leads, latest domain": Remark("learner", "teacher", "latest", "accuracy"),
    "3: teacher leads, former domains": Remark("teacher", "learner", "former", "accuracy"),
}
_MEASURES = ("probability", "accuracy")


def lead(points: Sequence[Record], remark: Remark, measure: str) -> Estimate | None:
    """The mean lead over the points of a curve, with Student's interval. It takes two points."""
    ahead, behind = (f"{model}_{remark.place}_{measure}" for model in (remark.ahead, remark.behind))
    leads = np.array([point[ahead] - point[behind] for point in points if ahead in point])
    if len(leads) < 2:
        return None
    error = leads.std(ddof=1) / math.sqrt(len(leads))
    return Estimate(float(leads.mean()), float(stats.t.ppf(0.975, len(leads) - 1) * error))


def remarks_table(outcomes: Iterable[Outcome]) -> pd.DataFrame:
    """For each row's runs, each remark's lead in points, and a finding from the measure that it names.

    The intervals pool the seeds' epochs, so `seeds ahead` counts the runs that have the lead by themselves.
    """
    lines = {}
    for outcome in (each for each in outcomes if each.runs):
        points = [point for run in outcome.runs for point in run["curve"]]
        for name, remark in REMARKS.items():
            leads = {measure: lead(points, remark, measure) for measure in _MEASURES}
            if named := leads[remark.measure]:
                finding = "holds" if named.low > 0 else "reversed" if named.high < 0 else "not seen"
                place = outcome.cell.row.label, f"{outcome.runs[0]['config']['steps']:,}", name
                own = (lead(run["curve"], remark, remark.measure) for run in outcome.runs)
                ahead = f"{sum(each.mean > 0 for each in own if each)} of {len(outcome.runs)}"
                lines[place] = [*(f"{value:+.2f}" for value in leads.values()), ahead, finding]
    index = pd.MultiIndex.from_tuples(lines, names=["reading", "steps", "remark"])
    return pd.DataFrame(list(lines.values()), index, [*_MEASURES, "seeds ahead", "finding"])
