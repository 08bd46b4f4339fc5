"""The committed results: the records of real runs, and the weights of a few."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from fsdg import paths
from fsdg.errors import FsdgError, unknown
from fsdg.files import replacing
from fsdg.runs.methods import describe_method
from fsdg.runs.scores_csv import listed_scores, score_row, write_scores
from fsdg.runs.store import RunFolder, read_record, stored_runs, write_record

REAL_PROFILES = ("laptop", "paper")
MEASUREMENTS = "measurements"


def record_scores(results: Path, profile: str, recorded: Path, replace: bool = False) -> list[str]:
    """Copy a profile's scores, runs and measurements into `recorded`.

    Returns the names of those that it left out, since they differ from a recorded one of the same name.
    With `replace` they take its place. A replaced run loses its weights and all its scores.
    """
    if profile not in REAL_PROFILES:
        raise FsdgError(f"Only runs on real data are recorded. Give --profile {' or '.join(REAL_PROFILES)}.")
    found = list(_current_scores(results, profile))
    if not found:
        raise FsdgError(f"{results / profile} has no scores. Run something with --profile {profile} first.")
    left_out = set()
    for run, score in found:
        kept = RunFolder(recorded / "runs" / run["name"])
        if (earlier := read_record(kept.record)) and earlier["weights"] != run["weights"]:
            if not replace:
                left_out.add(run["name"])
                continue
            shutil.rmtree(kept.path)
        command = f"fsdg repeat {run['name']} --data-root DIR"
        write_record(kept.record, run | {"profile": profile, "command": command})
        write_record(kept.score(score["name"]), score)
    for measurement in (results / profile / MEASUREMENTS).glob("[!.]*.csv"):
        copy = recorded / MEASUREMENTS / measurement.name
        if replace or not copy.exists():
            with replacing(copy) as partial:
                shutil.copyfile(measurement, partial)
        elif copy.read_text("utf-8") != measurement.read_text("utf-8"):
            left_out.add(measurement.name)
    write_scores(
        recorded / "scores.csv", sorted(recorded_rows(recorded), key=lambda row: [*map(str, row.values())])
    )
    return sorted(left_out)


def _current_scores(results: Path, profile: str) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    for row in listed_scores(results / profile).values():
        stored = RunFolder(results / "runs" / row["run"])
        run, score = read_record(stored.record), read_record(stored.score(row["score"]))
        if run and score and score["weights"] == run["weights"]:
            yield run, score


def record_weights(results: Path, names: Sequence[str], recorded: Path) -> None:
    """Give these recorded runs their weights, which makes them models. Each replaces one of its name."""
    runs = {record["name"]: (folder, record) for folder, record in stored_runs(recorded)}
    for name in names:
        if name not in runs:
            raise unknown("recorded run", name, runs)
        (kept, record), stored = runs[name], RunFolder(results / "runs" / name)
        if stored.weights_digest() != record["weights"]:
            raise FsdgError(f"{results} does not have the weights of {name}. Give the --results that does.")
        earlier = recorded_models(recorded).get(_model_name(record))
        with replacing(kept.weights) as partial:
            shutil.copyfile(stored.weights, partial)
        if earlier and earlier.path != kept.path:
            earlier.weights.unlink()


def recorded_models(recorded: Path | None = None) -> dict[str, RunFolder]:
    """The recorded runs that have their weights, by a short name. The study's own recipe comes first."""
    runs = stored_runs(recorded or paths.RECORDED)
    models = {_model_name(record): folder for folder, record in runs if folder.weights.exists()}
    return dict(sorted(models.items(), key=lambda item: (item[0] != "Ours", item[0])))


def _model_name(run: dict[str, Any]) -> str:
    config = run["config"]
    episodic = describe_method(config["method"], config["protocol"]).batch is None
    name = config["method"] + f"-{config['shots']}-shot" * episodic
    return f"{name} [{run['variant']}]" if run["variant"] else name


def recorded_rows(recorded: Path) -> list[dict[str, Any]]:
    return [
        {"profile": run["profile"]} | score_row(run, score)
        for folder, run in stored_runs(recorded)
        for score in folder.scores()
    ]
