"""scores.csv: one line for each score, for people and spreadsheets. The store's JSON is the original."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from fsdg.evaluation.statistics import Estimate
from fsdg.files import locked, replacing, write_json
from fsdg.runs.store import FORMAT, read_record

_LEDGER = ".scores.json"
_FORMULA = ("=", "+", "-", "@", "\t", "\r")  # how one may start


def episode_accuracies(score: dict[str, Any]) -> np.ndarray:
    return 100 * np.array(score["correct"]) / (score["test"]["ways"] * score["test"]["queries"])


def data_note(run: dict[str, Any], score: dict[str, Any]) -> str:
    """How the copies of the sources, and of the score's target, differ from the papers'."""
    used = [*run["data"][:-1], score["data"]]
    return "; ".join(
        dict.fromkeys(f"{each['name']}: {each['differences']}" for each in used if each["differences"])
    )


def score_row(run: dict[str, Any], score: dict[str, Any]) -> dict[str, Any]:
    config, test, estimate = run["config"], score["test"], Estimate.of(episode_accuracies(score))
    borrowed = [f"head={test['head']}"] if test["head"] in ("centroid", "linear") else []
    return {
        "method": config["method"] + "+LP" * (test["head"] == "propagation"),
        "variant": ", ".join(filter(None, [run["variant"], *borrowed])),
        "backbone": config["backbone"],
        "source": "+".join(config["source"]),
        **{name: test[name] for name in ("target", "split", "ways", "shots")},
        **{name: config[name] for name in ("augment", "image_size", "steps", "seed")},
        "episodes": test["episodes"],
        "accuracy": round(estimate.mean, 2),
        "ci95": round(estimate.ci95, 2),
        "transductive": score["transductive"],
        "protocol": config["protocol"],
        "precision": config["precision"],
        "score_precision": score["precision"],
        "queries": test["queries"],
        "test_seed": test["seed"],
        "data": data_note(run, score),
        "run": run["name"],
        "score": score["name"],
    }


def as_text(value: Any) -> Any:
    """Keeps a spreadsheet from running a folder's name as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA) else value


def from_text(value: Any) -> Any:
    """Takes off the mark that `as_text` put on."""
    marked = isinstance(value, str) and value.startswith("'") and value[1:].startswith(_FORMULA)
    return value[1:] if marked else value


def write_scores(path: Path, rows: Iterable[dict[str, Any]]) -> None:
    rows = list(rows)
    with replacing(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(
            file, dict.fromkeys(name for row in rows for name in row), lineterminator="\n"
        )
        writer.writeheader()
        writer.writerows({name: as_text(value) for name, value in row.items()} for row in rows)


def listed_scores(folder: Path) -> dict[str, dict[str, Any]]:
    """The rows of the folder's scores.csv, by score."""
    return (read_record(folder / _LEDGER) or {"rows": {}})["rows"]


def add_score(folder: Path, row: dict[str, Any], weights: str) -> None:
    """Put `row` in the folder's scores.csv. Lines from other `weights` of the same run go.

    The file is written from a JSON twin and never read, so saving it from a spreadsheet does no harm.
    """
    with locked(folder / _LEDGER):
        ledger = read_record(folder / _LEDGER) or {"rows": {}, "weights": {}}
        rows, replaced = ledger["rows"], ledger["weights"].get(row["run"]) != weights
        if replaced:
            rows = {name: each for name, each in rows.items() if each["run"] != row["run"]}
        if rows.get(row["score"]) != row or not (folder / "scores.csv").exists():
            rows[row["score"]] = row
            write_scores(folder / "scores.csv", rows.values())
            write_json(
                folder / _LEDGER,
                {"format": FORMAT, "rows": rows, "weights": ledger["weights"] | {row["run"]: weights}},
            )
