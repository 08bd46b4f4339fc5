"""Add a profile's scores and their runs to the study's recorded results."""

import argparse

from fsdg import paths
from fsdg.errors import FsdgError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--profile", required=True, metavar="P", help="laptop or paper")
    parser.add_argument("--results", metavar="DIR", help="where the runs are")
    parser.add_argument(
        "--weights", nargs="+", action="extend", default=[], metavar="RUN", help="runs to keep as models"
    )
    parser.add_argument(
        "--replace", action="store_true", help="replace recorded runs and measurements of the same names"
    )


def main(arguments: argparse.Namespace) -> int:
    from fsdg.runs.recording import record_scores, record_weights

    if paths.INSTALLED:
        raise FsdgError("Recording changes the study's own files, so it needs a checkout. Clone the project.")
    results = paths.results_folder(arguments.results)
    for name in record_scores(results, arguments.profile, paths.RECORDED, arguments.replace):
        print(f"Left out {name}: it differs from the recorded one. Give --replace to record yours instead.")
    record_weights(results, arguments.weights, paths.RECORDED)
    print(f"The recorded scores are in {paths.RECORDED / 'scores.csv'}")
    return 0
