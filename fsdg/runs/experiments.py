"""The papers' tables and result figures, read from notebooks/experiments. Needs neither torch nor pandas."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fsdg import paths
from fsdg.errors import unknown

PAPERS = ("fum", "dsl")


@dataclass(frozen=True)
class Row:
    label: str
    method: str
    settings: Mapping[str, Any]
    published: tuple[str, ...]  # for each column: "51.87±0.75", "46.9", or empty
    quoted: bool = False  # the paper took it from elsewhere, and we do not run it
    transductive: bool = False
    leak: str = ""  # the option that makes this the leaking form, which was published
    leak_free: bool = False  # whether it is our default, under such a form


@dataclass(frozen=True)
class Column:
    group: str  # the heading above its label. If empty, its source and target give one
    label: str
    settings: Mapping[str, Any]


@dataclass(frozen=True)
class Experiment:
    name: str  # "fum-table-4"
    title: str
    notebook: str
    rows: tuple[Row, ...]
    columns: tuple[Column, ...]
    notes: tuple[str, ...]
    schedule: str  # the paper's, in words
    at_full_scale: Mapping[str, Any]  # settings for the profiles that use real data
    plot: str  # a figure's kind. Empty for a table
    expense: Mapping[str, list[float]]

    @property
    def protocol(self) -> str:
        return self.name.partition("-")[0]

    @property
    def extra(self) -> bool:
        """Whether it is the study's own, and not a paper's."""
        return "-extra-" in self.name

    @property
    def caption(self) -> str:
        paper, kind, number = self.name.split("-")
        return f"{paper.upper()} {kind.title()} {number}: {self.title}"


def load_experiments() -> dict[str, Experiment]:
    """By name: each paper's tables, then its figures, then the extra tables that are the study's own."""
    folder, experiments = paths.NOTEBOOKS / "experiments", {}
    for paper in PAPERS:
        for kind in ("table", "figure", "extra"):
            numbered = {int(path.stem.split("-")[2]): path for path in folder.glob(f"{paper}-{kind}-*.toml")}
            for number, path in sorted(numbered.items()):
                shared = _read(folder / f"{paper}.toml")
                notes = [
                    f"The paper disagrees with itself: {each['note']}"
                    for each in shared["disagreements"]
                    if kind == "table" and number in each["tables"]
                ]
                experiments[path.stem] = _experiment(path, shared, notes)
    return experiments


def choose_experiments(notebook: str, table: int | str | None = None) -> list[Experiment]:
    """All of the notebook's, or the one that `table` names: 4, "figure-6" or "fum-table-4"."""
    own = {name: each for name, each in load_experiments().items() if each.notebook == notebook}
    if table is None:
        return list(own.values())
    for name, experiment in own.items():
        if re.fullmatch(rf"(\w+-(table-)?)?{re.escape(str(table))}", name):
            return [experiment]
    raise unknown(f"table of {notebook}", table, own)


def _read(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8"))


def _experiment(path: Path, shared: dict[str, Any], more_notes: list[str]) -> Experiment:
    spec = _read(path)
    settings = shared["settings"] | spec.get("settings", {})
    columns = tuple(column for entry in spec["columns"] for column in _columns(settings | entry))
    rows = [
        row
        for label, numbers in spec["rows"].items()
        for row in _rows(label, numbers or ["-"] * len(columns), shared)
    ]
    return Experiment(
        name=path.stem,
        title=spec["title"],
        notebook=spec["notebook"],
        rows=tuple(rows),
        columns=columns,
        notes=(*spec.get("notes", ()), *more_notes),
        schedule=shared["schedule"],
        at_full_scale=spec.get("at_full_scale", {}),
        plot=spec.get("plot", ""),
        expense=spec.get("expense", {}),
    )


def _columns(settings: dict[str, Any]) -> list[Column]:
    """A list of `shots` stands for a column each."""
    group, label = settings.pop("group", ""), settings.pop("label", "")
    if isinstance(settings["shots"], list):
        return [Column(group, f"{shots}-shot", settings | {"shots": shots}) for shots in settings["shots"]]
    return [Column(group, label, settings)]


def _rows(label: str, numbers: list[str], shared: dict[str, Any]) -> Iterator[Row]:
    """A method that was published with a leak has two: that form with the numbers, and ours without."""
    settings = dict(shared["rows"].get(label, {}))
    marks = {name: settings.pop(name, False) for name in ("quoted", "transductive")}
    published = tuple(number.strip("-") for number in numbers)
    row = Row(label, settings.pop("method", label), settings, published, **marks)
    leak = shared["leaks"].get(row.method.partition("+")[0])
    if leak and any(published):
        yield replace(row, settings=settings | {leak: True}, transductive=True, leak=leak)
        yield replace(row, published=("",) * len(published), leak_free=True)
    else:
        yield row
