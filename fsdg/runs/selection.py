"""Which rows and columns of the tables are asked for, and with how many seeds. Needs no torch."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress

from fsdg.errors import FsdgError, unknown
from fsdg.runs.cells import Cell
from fsdg.runs.config import RunConfig
from fsdg.runs.experiments import Column, Experiment

type Rows = str | Sequence[str] | None
type Columns = str | Sequence[str] | Mapping[str, object] | None


def choose_rows(experiments: Sequence[Experiment], rows: Rows) -> list[Experiment]:
    """The experiments that have any of `rows`, each with those alone. None keeps all."""
    if rows is None:
        return list(experiments)
    known = {_bare(row.label): row.label for each in experiments for row in each.rows if not row.quoted}
    if isinstance(rows, list | tuple):
        asked = [str(label) for label in rows] or [""]
    else:  # a comma within brackets, as in FUM(2,2), is part of the label
        asked = [str(rows)] if _bare(str(rows)) in known else re.split(r",(?![^(]*\))", str(rows))
    for label in asked:
        if _bare(label) not in known:
            raise unknown("row", label.strip(), known.values())
    wanted = set(map(_bare, asked))
    kept = (
        replace(each, rows=tuple(row for row in each.rows if _bare(row.label) in wanted and not row.quoted))
        for each in experiments
    )
    return [each for each in kept if each.rows]


def choose_columns(experiments: Sequence[Experiment], columns: Columns) -> list[Experiment]:
    """The experiments with a column that has all these settings, as "source=mini,shots=5". None keeps all."""
    if columns is None:
        return list(experiments)
    if isinstance(columns, Mapping):
        columns = [f"{name}={value}" for name, value in columns.items()]
    asked = columns if isinstance(columns, list | tuple) else str(columns).split(",")
    wanted = {_bare(str(setting)).lower() for setting in asked or [""]}
    known = {setting for each in experiments for column in each.columns for setting in _settings(column)}
    for setting in sorted(wanted - known):
        raise unknown("setting of a column", setting, sorted(known))
    kept = []
    for each in experiments:
        chosen = [wanted <= _settings(column) for column in each.columns]
        if any(chosen):
            rows = tuple(replace(row, published=tuple(compress(row.published, chosen))) for row in each.rows)
            kept.append(replace(each, rows=rows, columns=tuple(compress(each.columns, chosen))))
    if not kept:
        raise FsdgError(f"No one column has {' and '.join(sorted(wanted))}. Give `columns` fewer settings.")
    return kept


def require_count(name: str, value: object) -> int:
    if type(value) is not int or value < 1:
        raise FsdgError(f"`{name}` must be a whole number, 1 or more, not {value!r}.")
    return value


def with_seeds(cells: Iterable[Cell], seeds: int) -> list[Cell]:
    """Each cell with its own seed, and with those that follow it."""
    return [replace(cell, config=_shifted(cell.config, shift)) for cell in cells for shift in range(seeds)]


def _shifted(config: RunConfig, shift: int) -> RunConfig:
    return replace(
        config, seed=config.seed + shift, pretrain=config.pretrain and _shifted(config.pretrain, shift)
    )


def _bare(label: str) -> str:
    return "".join(label.split())


def _settings(column: Column) -> set[str]:
    """With its label, since a column at a method's default has no setting of its own."""
    named = {**column.settings, "label": column.label}
    return {_bare(f"{name}={value}").lower() for name, value in named.items() if not isinstance(value, list)}
