"""Writes the README's table and figure from the recorded scores: `python tools/headline.py`."""

import json
import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from fsdg import paths
from fsdg.evaluation.statistics import Estimate
from fsdg.report import style
from fsdg.report.claims import published_scores
from fsdg.runs.scores_csv import episode_accuracies
from fsdg.runs.store import RunFolder

README, FIGURE = paths.STUDY / "README.md", paths.DOCS / "headline.png"
BLOCK = re.compile(r"(?<=<!-- headline -->\n).*?(?=<!-- end of headline -->)", re.DOTALL)
METHODS = [("fum", "ProtoNet"), ("fum", "FUM(2,2)"), ("fum", "Ours"), ("dsl", "DSL"), ("dsl", "Ours")]
SCHEDULES = {"paper": "full", "laptop": "short"}
SETTINGS = {"fum": "Conv-4, miniImageNet", "dsl": "ResNet-10, miniImageNet + 3"}
SHOTS = (1, 5)


def headline() -> pd.DataFrame:
    """For each profile, method and number of shots: the longest training on record, over its seeds."""
    scores = pd.read_csv(paths.RECORDED / "scores.csv", keep_default_na=False).query(
        "target == 'cub' and split == 'novel' and ways == 5 and variant == '' and source != 'cub' "
        "and score_precision == precision"
    )
    keys = ["profile", "protocol", "method", "shots"]
    longest = scores[scores.steps == scores.groupby(keys).steps.transform("max")]
    table = longest.groupby(keys).apply(_over_seeds, include_groups=False)
    rows = [(profile, *method) for profile in SCHEDULES for method in METHODS]
    table = table.reindex([(*row, shots) for row in rows if row in table.index for shots in SHOTS])
    published = {
        (cell.config.protocol, cell.config.label, cell.test.shots): cell.published_mean
        for cell in reversed(published_scores("mini", "cub"))
        if not cell.config.variant and cell.test.head == "own"
    }
    return table.assign(published=[published.get(key[1:]) for key in table.index])


def _over_seeds(scores: pd.DataFrame) -> pd.Series:
    records = [
        json.loads(RunFolder(paths.RECORDED / "runs" / each.run).score(each.score).read_bytes())
        for each in scores.drop_duplicates("seed").itertuples()
    ]
    estimate = Estimate.of(np.mean([episode_accuracies(record) for record in records], axis=0))
    budget = {"steps": scores.steps.max(), "seeds": len(records)}
    return pd.Series({"accuracy": estimate.mean, "ci95": estimate.ci95} | budget)


def markdown(table: pd.DataFrame) -> str:
    lines = []
    for (_, protocol, method), part in table.groupby(level=[0, 1, 2], sort=False):
        run = part.dropna(subset="accuracy")
        steps, seeds = (
            " / ".join(dict.fromkeys(f"{n:,.0f}" for n in run[key])) for key in ("steps", "seeds")
        )
        ours = [
            "not run" if pd.isna(each.accuracy) else f"{each.accuracy:.2f} ± {each.ci95:.2f}"
            for each in part.itertuples()
        ]
        published = " / ".join(f"{each:.2f}" for each in part.published.dropna())
        lines.append([SETTINGS[protocol], method, steps, seeds, *ours, published])
    columns = ["Trained", "Method", "Steps", "Seeds", "1-shot", "5-shot", "Published"]
    return pd.DataFrame(lines, columns=columns).to_markdown(index=False, disable_numparse=True) + "\n"


def draw(table: pd.DataFrame) -> None:
    style.use()
    figure, panels = plt.subplots(1, len(SHOTS), figsize=(8, 3.2), sharey=True)
    rows = table.index.droplevel("shots").unique()
    labels = [
        f"{method} ({SETTINGS[protocol].partition(',')[0]}), {SCHEDULES[profile]} schedule"
        for profile, protocol, method in rows
    ]
    for axes, shots in zip(panels, SHOTS, strict=True):
        part = table.xs(shots, level="shots")
        colours = [style.colour(method) for *_, method in rows]
        axes.barh(range(len(rows)), part.accuracy - 20, 0.6, 20, xerr=part.ci95, color=colours)
        marks = axes.scatter(part.published, range(len(rows)), marker="x", color=style.INK, zorder=3)
        for place in part.accuracy.isna().to_numpy().nonzero()[0]:
            axes.text(21, place, "not run", va="center", color=style.MUTED)
        axes.set(title=f"{shots}-shot", xlabel="accuracy on CUB (%); chance is 20", xlim=(20, None))
        axes.grid(False, axis="y")
    axes.set_yticks(range(len(rows)), labels)
    axes.invert_yaxis()
    figure.legend([marks], ["published, with the paper's full schedule and data"], loc="outside lower right")
    figure.savefig(FIGURE, dpi=110)


if __name__ == "__main__":
    found = headline()
    README.write_text(BLOCK.sub(lambda _: markdown(found), README.read_text("utf-8")), "utf-8")
    draw(found)
