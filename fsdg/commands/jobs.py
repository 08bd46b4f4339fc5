"""From the names that a user gives to the notebooks to execute, each with its parameters."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fsdg import paths
from fsdg.commands.options import chosen_profile
from fsdg.errors import FsdgError, unknown
from fsdg.parameters import assigned_names
from fsdg.runs.cells import plan_cells
from fsdg.runs.experiments import Experiment, choose_experiments, load_experiments
from fsdg.runs.parallel.workers import OPTIONS, Workers
from fsdg.runs.profiles import SETTINGS
from fsdg.runs.selection import Columns, Rows, choose_columns, choose_rows, require_count


@dataclass(frozen=True)
class Notebook:
    path: Path
    title: str
    declared: list[str]  # the variables of its parameters cell

    @classmethod
    def read(cls, path: Path) -> "Notebook":
        cells = json.loads(path.read_bytes())["cells"]
        tagged = [cell for cell in cells if "parameters" in cell["metadata"].get("tags", ())]
        title = "".join(cells[0]["source"]).partition("\n")[0].lstrip("# ")
        return cls(path, title, assigned_names("".join(cell["source"]) for cell in tagged))


@dataclass(frozen=True)
class Job:
    name: str
    notebook: Notebook
    parameters: dict[str, Any]
    experiments: list[Experiment]  # the tables and figures that it makes


def notebook_paths() -> dict[str, Path]:
    return {path.stem: path for path in sorted(paths.NOTEBOOKS.glob("[!.]*.ipynb"))}


def plan_jobs(names: Sequence[str], parameters: Mapping[str, Any]) -> list[Job]:
    """Raises for a name or a parameter that nothing takes."""
    notebooks, experiments = notebook_paths(), load_experiments()
    jobs: dict[str, Job] = {}
    for name in (each for word in names for each in (notebooks if word == "all" else [word])):
        offered = {"train": True, **parameters}
        if name in experiments:
            if "table" in parameters:
                raise FsdgError(f"{name} already says which table. Leave out `-p table`, or name a notebook.")
            stem, offered["table"] = experiments[name].notebook, name
        elif name in notebooks:
            stem = name
        else:
            raise unknown("notebook or table", name, [*notebooks, *experiments, "all"])
        notebook = Notebook.read(notebooks[stem])
        taken = {key: value for key, value in offered.items() if key in (*notebook.declared, *SETTINGS)}
        made = choose_experiments(stem, taken.get("table"))
        name = made[0].name if taken.get("table") else name
        jobs[name] = Job(name, notebook, taken, made)
    known = [*(key for job in jobs.values() for key in job.notebook.declared), *SETTINGS]
    for key in parameters.keys() - known:
        if key in OPTIONS:
            raise FsdgError(f"`{key}` spreads the runs of tables and figures. Name one, or leave it out.")
        raise unknown("parameter", key, known)
    Workers.from_parameters(parameters)
    for job in jobs.values():
        for experiment in job.experiments:  # two data sets may have been given one stand-in
            plan_cells(experiment, chosen_profile(parameters, experiment.protocol))
    require_count("seeds", parameters.get("seeds", 1))
    return _narrowed(list(jobs.values()), parameters.get("rows"), parameters.get("columns"))


def _narrowed(jobs: list[Job], rows: Rows, columns: Columns) -> list[Job]:
    """Each job gets the rows and columns that its tables have. One whose tables have none is left out."""
    if rows is None and columns is None:
        return jobs
    experiments = choose_columns([each for job in jobs for each in job.experiments], columns)
    narrowed = {each.name: each for each in choose_rows(experiments, rows)}
    kept = []
    for job in jobs:
        if made := [narrowed[each.name] for each in job.experiments if each.name in narrowed]:
            labels = list(dict.fromkeys(row.label for each in made for row in each.rows))
            own = {} if rows is None else {"rows": labels}
            kept.append(replace(job, parameters=job.parameters | own, experiments=made))
        elif not job.experiments:
            kept.append(job)
    return kept
