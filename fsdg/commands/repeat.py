"""Train a recorded run, and print its scores beside the recorded ones."""

import argparse

from fsdg import paths
from fsdg.errors import unknown
from fsdg.runs.config import RunConfig, Test
from fsdg.runs.store import stored_runs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="from the `run` column of the recorded scores.csv")
    parser.add_argument("--data-root", required=True, metavar="DIR", help="the folder of the real data sets")
    parser.add_argument("--results", metavar="DIR", help="where the run goes")


def main(arguments: argparse.Namespace) -> int:
    from fsdg.runs.scores_csv import score_row
    from fsdg.runs.study import Study

    recorded = {record["name"]: (folder, record) for folder, record in stored_runs(paths.RECORDED)}
    if arguments.run not in recorded:
        raise unknown("recorded run", arguments.run, recorded)
    folder, record = recorded[arguments.run]
    study = Study(record["profile"], record["config"]["protocol"], arguments.data_root, arguments.results)
    config = study.configure(RunConfig.described_by(record["config"]), precision="auto")
    scores = [(Test(**score["test"]), score_row(record, score)) for score in folder.scores()]
    with study.reading_data_once():
        for test, _ in scores:
            study.test_episodes(config, test)  # a missing target stops the command before it trains
        run = study.train(config)
        if run.name != record["name"]:
            print("The data, the precision or the method's revision differs from the recorded run's.")
        for test, row in scores:
            what = " ".join(filter(None, [row["method"], row["variant"], "→", test.target, test.split]))
            print(f"{what}, {test.shots}-shot: {study.score(run, test)}, recorded {row['accuracy']:.2f}")
    return 0
