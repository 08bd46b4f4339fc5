"""The committed results: the records of real runs, without their weights."""

import shutil
from pathlib import Path
from typing import Any

from fsdg.errors import FsdgError
from fsdg.runs.scores_csv import listed_scores, score_row, write_scores
from fsdg.runs.store import RunFolder, read_record, stored_runs, write_record

REAL_PROFILES = ("laptop", "paper")
MEASUREMENTS = "measurements"


def record_scores(results: Path, profile: str, recorded: Path) -> int:
    """Copy a profile's scores, runs and measurements into `recorded`. Returns the number of scores."""
    if profile not in REAL_PROFILES:
        raise FsdgError(f"Only runs on real data are recorded. Give --profile {' or '.join(REAL_PROFILES)}.")
    count = 0
    for row in listed_scores(results / profile).values():
        stored, kept = (RunFolder(root / "runs" / row["run"]) for root in (results, recorded))
        run, score = read_record(stored.record), read_record(stored.score(row["score"]))
        if run and score and score["weights"] == run["weights"]:
            command = f"fsdg repeat {run['name']} --data-root DIR"
            write_record(kept.record, run | {"profile": profile, "command": command})
            write_record(kept.score(score["name"]), score)
            count += 1
    if not count:
        raise FsdgError(f"{results / profile} has no scores. Run something with --profile {profile} first.")
    if (results / profile / MEASUREMENTS).is_dir():
        scratch = shutil.ignore_patterns(".*", "*.lock")
        shutil.copytree(
            results / profile / MEASUREMENTS, recorded / MEASUREMENTS, ignore=scratch, dirs_exist_ok=True
        )
    write_scores(
        recorded / "scores.csv", sorted(recorded_rows(recorded), key=lambda row: [*map(str, row.values())])
    )
    return count


def recorded_rows(recorded: Path) -> list[dict[str, Any]]:
    return [
        {"profile": run["profile"]} | score_row(run, score)
        for folder, run in stored_runs(recorded)
        for score in folder.scores()
    ]
