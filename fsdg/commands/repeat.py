"""Train a recorded run, or take its recorded weights, and print its scores beside the recorded ones."""

import argparse
from typing import Any

from fsdg import paths
from fsdg.errors import FsdgError, unknown
from fsdg.runs.config import RunConfig, Test
from fsdg.runs.store import RunFolder, stored_runs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", help="from the `run` column of the recorded scores.csv, or a recorded model")
    add("--data-root", required=True, metavar="DIR", help="the folder of the real data sets")
    add("--results", metavar="DIR", help="where the run goes")
    add("--score-only", action="store_true", help="score the recorded weights, and train nothing")
    add("--target", action="append", metavar="NAME", help="only the scores on this data set. Repeatable")


def main(arguments: argparse.Namespace) -> int:
    from fsdg.runs.finished import run_in
    from fsdg.runs.scores_csv import score_row
    from fsdg.runs.study import Study

    folder, record = _recorded(arguments.run, arguments.score_only)
    scores = _scores(folder, arguments.target)
    study = Study(record["profile"], record["config"]["protocol"], arguments.data_root, arguments.results)
    config = study.configure(RunConfig.described_by(record["config"]), precision="auto")
    with study.reading_data_once():
        for test, _ in scores:
            study.test_episodes(config, test)  # a missing target stops the command before it trains
        if study.folder(config).path.name != record["name"]:
            print("The sources, the precision or the method's revision differs from the recorded run's.")
        run = run_in(folder, study.hardware) if arguments.score_only else study.train(config)
        for test, recorded in scores:
            score, row = study.score(run, test), score_row(record, recorded)
            what = " ".join(filter(None, [row["method"], row["variant"], "→", test.target, test.split]))
            copy = " on another copy of the data set" * (score.record["episodes"] != recorded["episodes"])
            print(f"{what}, {test.shots}-shot: {score}, recorded {row['accuracy']:.2f}{copy}")
    return 0


def _recorded(name: str, with_weights: bool) -> tuple[RunFolder, dict[str, Any]]:
    from fsdg.runs.recording import recorded_models

    runs = {record["name"]: (folder, record) for folder, record in stored_runs(paths.RECORDED)}
    models = {model: runs[folder.path.name] for model, folder in recorded_models().items()}
    known = models | runs
    if name not in known:
        raise unknown("recorded run", name, known)
    if with_weights and not known[name][0].weights.exists():
        raise FsdgError(
            f"{name} was recorded without weights. These have them: {', '.join(models) or 'none'}."
        )
    return known[name]


def _scores(folder: RunFolder, targets: list[str] | None) -> list[tuple[Test, dict[str, Any]]]:
    scores = sorted(
        ((Test(**score["test"]), score) for score in folder.scores()),
        key=lambda pair: (pair[0].target, pair[0].shots, pair[0].head),
    )
    known = [test.target for test, _ in scores]
    for name in set(targets or ()).difference(known):
        raise unknown("target of this run", name, known)
    return [(test, score) for test, score in scores if test.target in (targets or known)]
