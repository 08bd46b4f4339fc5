"""From the names that a user gives to the notebooks to execute, each with its parameters."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fsdg import paths
from fsdg.errors import unknown
from fsdg.parameters import assigned_names
from fsdg.runs.profiles import SETTINGS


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


def notebook_paths() -> dict[str, Path]:
    return {path.stem: path for path in sorted(paths.NOTEBOOKS.glob("[!.]*.ipynb"))}


def plan_jobs(names: Sequence[str], parameters: Mapping[str, Any]) -> list[Job]:
    """Raises for a name or a parameter that nothing takes."""
    known = notebook_paths()
    chosen = {}
    for name in (each for word in names for each in (known if word == "all" else [word])):
        if name not in known:
            raise unknown("notebook or table", name, [*known, "all"])
        chosen[name] = Notebook.read(known[name])
    taken = [*(key for notebook in chosen.values() for key in notebook.declared), *SETTINGS]
    for key in parameters.keys() - taken:
        raise unknown("parameter", key, taken)
    offered = {"train": True, **parameters}
    return [
        Job(name, notebook, {key: offered[key] for key in offered if key in (*notebook.declared, *SETTINGS)})
        for name, notebook in chosen.items()
    ]
