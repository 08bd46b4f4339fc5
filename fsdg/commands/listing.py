"""Show what can be run, and how much of it is done."""

import argparse
from pathlib import Path

from fsdg.commands.jobs import Notebook, notebook_paths
from fsdg.commands.options import add_study_options, chosen_profile, study_parameters
from fsdg.errors import unknown
from fsdg.runs.cells import plan_cells
from fsdg.runs.experiments import load_experiments
from fsdg.runs.outcomes import Records
from fsdg.runs.profiles import SETTINGS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_options(parser)


def main(arguments: argparse.Namespace) -> int:
    parameters = study_parameters(arguments)
    for key, _ in arguments.parameters:
        if key not in SETTINGS:
            raise unknown("field of the profile", key, SETTINGS)
    records, experiments = Records(Path(parameters["results"])), load_experiments()
    lines = [f"Scores that are done, for the profile {arguments.profile}, in {parameters['results']}", ""]
    for name, path in notebook_paths().items():
        lines.append(f"{name:<28}{Notebook.read(path).title}")
        for each in experiments.values():
            if each.notebook == name:
                cells = plan_cells(each, chosen_profile(parameters, each.protocol))
                lines.append(
                    f"  {each.name:<16}{sum(map(records.has, cells)):>3} / {len(cells):<4}{each.title}"
                )
    print("\n".join(lines))
    return 0
