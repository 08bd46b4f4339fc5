"""Show what can be run, and how much of it is done."""

import argparse

from fsdg.commands.jobs import Notebook, notebook_paths
from fsdg.commands.options import add_study_options, study_parameters


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_options(parser)


def main(arguments: argparse.Namespace) -> int:
    study_parameters(arguments)
    for name, path in notebook_paths().items():
        print(f"{name:<20}{Notebook.read(path).title}")
    return 0
