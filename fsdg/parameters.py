"""A notebook's parameters. papermill only warns about a misspelt one, so the notebook checks them itself."""

import ast
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from fsdg.errors import unknown
from fsdg.runs.profiles import SETTINGS

if TYPE_CHECKING:
    from fsdg.runs.study import Study

_OF_THE_STUDY = ("profile", "data_root", "results", "force")
_INJECTED = "# Parameters\n"  # how papermill starts the cell that it adds


def assigned_names(cells: Iterable[str]) -> list[str]:
    """The variables that the code in `cells` sets at its top level."""
    assignments = [node for cell in cells for node in ast.parse(cell).body if isinstance(node, ast.Assign)]
    return [target.id for node in assignments for target in node.targets if isinstance(target, ast.Name)]


def open_study(namespace: Mapping[str, Any], protocol: str = "fum") -> "Study":
    """The study that a notebook's parameters describe. Call it with `globals()`, after the parameters cell.

    A parameter is one of the notebook's own, or any field of the profile.
    """
    from fsdg.runs.study import Study

    # IPython's history has the cells as they ran. A later variable that is called `ways` is no parameter.
    injected = [cell for cell in namespace["In"] if cell.startswith(_INJECTED)]
    own = [
        cell
        for cell in namespace["In"]
        if cell not in injected and re.search(r"^profile = ", cell, re.MULTILINE)
    ]
    declared, given = assigned_names(own[-1:]), assigned_names(injected[-1:])
    for name in given:
        if name not in (*declared, *SETTINGS):
            raise unknown("parameter", name, dict.fromkeys([*declared, *SETTINGS]))
    chosen = {name: namespace[name] for name in (*declared, *given) if name in (*_OF_THE_STUDY, *SETTINGS)}
    return Study(protocol=protocol, **chosen)
