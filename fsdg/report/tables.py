"""A table in the paper's layout: for each method the published number, ours, and the difference."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from fsdg.report.table_notes import budget, budget_letters
from fsdg.runs.experiments import Experiment, Row
from fsdg.runs.outcomes import NOT_RUN, Outcome
from fsdg.runs.scores_csv import data_note

type Heading = tuple[str, str]
type Entries = dict[tuple[str, str], dict[Heading, str]]  # by row and line, then by column
LINES = ("published", "ours", "difference")


def row_name(row: Row) -> str:
    marks = "†" * row.transductive + "‡" * bool(row.leak)
    return f"{row.label} {marks}".strip() + ", leak-free" * row.leak_free + " (quoted)" * row.quoted


def layout(experiment: Experiment, outcomes: Sequence[Outcome], more: Entries | None = None) -> pd.DataFrame:
    """As text. The paper's columns come first, then those of stand-ins, then any in `more`."""
    headings = paper_headings(experiment, outcomes)
    entries: Entries = {(row_name(row), line): {} for row in experiment.rows for line in LINES}
    for row in experiment.rows:
        for heading, number in zip(headings, row.published, strict=True):
            if number:
                entries[row_name(row), "published"][heading] = number.replace("±", " ± ")
            if number and not row.quoted:
                entries[row_name(row), "ours"][heading] = NOT_RUN
    letters = budget_letters(outcomes)
    for outcome in outcomes:
        name, heading = row_name(outcome.cell.row), outcome.cell.heading
        entries[name, "ours"][heading] = _ours(outcome, letters)
        if (gap := difference(outcome)) is not None:
            entries[name, "difference"][heading] = f"{gap:+.2f}"
    for key, values in (more or {}).items():
        entries[key] |= values
    entries = {key: values for key, values in entries.items() if values}
    own = [
        each.cell.heading
        for each in sorted(outcomes, key=lambda each: experiment.columns.index(each.cell.column))
    ]
    columns = list(
        dict.fromkeys([*headings, *own, *(each for values in entries.values() for each in values)])
    )
    return pd.DataFrame(
        [[values.get(column, "") for column in columns] for values in entries.values()],
        index=pd.MultiIndex.from_tuples(entries),
        columns=pd.MultiIndex.from_tuples(columns),
    )


def paper_headings(experiment: Experiment, outcomes: Sequence[Outcome]) -> list[Heading]:
    cells = {experiment.columns.index(each.cell.column): each.cell for each in outcomes}
    return [cells[place].in_paper.heading for place in range(len(experiment.columns))]


def difference(outcome: Outcome) -> float | None:
    """Ours minus the published number, as both are printed."""
    if not outcome.scores or outcome.cell.published_mean is None:
        return None
    return round(round(outcome.estimate.mean, 2) - outcome.cell.published_mean, 2)


def tidy(
    experiment: Experiment, outcomes: Sequence[Outcome], more: Entries | None = None
) -> list[dict[str, Any]]:
    """A line for each cell, with numbers as numbers. What `more` has on its row goes into further columns."""
    headings = paper_headings(experiment, outcomes)
    lines = {
        (row_name(row), heading): _line(row, heading, number, "quoted" if row.quoted else NOT_RUN)
        for row in experiment.rows
        for heading, number in zip(headings, row.published, strict=True)
        if number
    }
    for outcome in outcomes:
        cell = outcome.cell
        line = lines[row_name(cell.row), cell.heading] = _line(
            cell.row, cell.heading, cell.published, outcome.status
        )
        if outcome.scores:
            line |= {
                "accuracy": round(outcome.estimate.mean, 2),
                "ci95": round(outcome.estimate.ci95, 2),
                "difference": difference(outcome),
                "seeds": len(outcome.runs),
                "budget": budget(outcome),
                "data": data_note(outcome.runs[0], outcome.scores[0]),
                "runs": " ".join(run["name"] for run in outcome.runs),
            }
    for (name, _), line in lines.items():
        for kind in LINES[:2]:
            for heading, text in (more or {}).get((name, kind), {}).items():
                line[f"{kind} {heading[0]} ({heading[1]})"] = text.replace(",", "")
    return list(lines.values())


def _line(row: Row, heading: Heading, published: str, status: str) -> dict[str, Any]:
    mean, _, interval = published.partition("±")
    return {
        "row": row.label,
        "leak": row.leak,
        "transductive": row.transductive,
        "group": heading[0],
        "column": heading[1],
        "published": mean,
        "published_ci95": interval,
        **dict.fromkeys(("accuracy", "ci95", "difference", "seeds")),
        "status": status,
        "budget": "",
        "data": "",
        "runs": "",
    }


def _ours(outcome: Outcome, letters: Mapping[str, str]) -> str:
    if not outcome.scores:
        return outcome.status
    return f"{outcome.estimate} {letters[budget(outcome)]}".rstrip()
