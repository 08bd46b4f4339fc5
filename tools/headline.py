"""Writes the README's table and figure from the recorded scores: `python tools/headline.py`."""

import re
from dataclasses import replace

import matplotlib.pyplot as plt
import pandas as pd

from fsdg import paths
from fsdg.report import style
from fsdg.report.claims import published_scores
from fsdg.runs.cells import Cell, plan_cells
from fsdg.runs.experiments import Row, load_experiments
from fsdg.runs.outcomes import Records
from fsdg.runs.profiles import get_profile
from fsdg.runs.selection import choose_columns

README, FIGURE = paths.STUDY / "README.md", paths.DOCS / "headline.png"
BLOCK = re.compile(r"(?<=<!-- headline -->\n).*?(?=<!-- end of headline -->)", re.DOTALL)
METHODS = [("fum", "ProtoNet"), ("fum", "FUM(2,2)"), ("fum", "Ours"), ("dsl", "DSL"), ("dsl", "Ours")]
SCHEDULES = {"paper": "full", "laptop": "short"}
SETTINGS = {"fum": "Conv-4, miniImageNet", "dsl": "ResNet-10, miniImageNet + 3"}
SHOTS = (1, 5)


def headline() -> pd.DataFrame:
    """For each profile, method and number of shots: the longest training on record, over its seeds."""
    records = Records(paths.RECORDED)
    found = {
        (profile, protocol, method, cell.test.shots): {
            "accuracy": outcome.estimate.mean,
            "ci95": outcome.estimate.ci95,
            "steps": outcome.runs[0]["config"]["steps"],
            "seeds": len(outcome.runs),
        }
        for profile in SCHEDULES
        for protocol, method in METHODS
        for cell in _to_cub(profile, protocol, method)
        for outcome in reversed(records.budgets(cell))  # the longest comes last, and stays
        if outcome.runs[0]["profile"] == profile
    }
    rows = [(*row, shots) for row in dict.fromkeys(key[:3] for key in found) for shots in SHOTS]
    table = pd.DataFrame(found).T.reindex(rows).rename_axis(["profile", "protocol", "method", "shots"])
    published = {
        (cell.config.protocol, cell.config.label, cell.test.shots): cell.published_mean
        for cell in reversed(published_scores("mini", "cub"))
        if not cell.config.variant and cell.test.head == "own"
    }
    return table.assign(published=[published.get(key[1:]) for key in table.index])


def _to_cub(profile: str, protocol: str, method: str) -> list[Cell]:
    """Each paper's Table 4 has the columns from miniImageNet to CUB. Here `method` is its one row."""
    [table] = choose_columns([load_experiments()[f"{protocol}-table-4"]], "source=mini")
    row = Row(method, method, {"augment": True} if method == "Ours" else {}, ())
    return plan_cells(replace(table, rows=(row,)), get_profile(profile, protocol))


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
