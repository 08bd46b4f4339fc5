"""The run store: a folder for each run, holding JSON, safetensors and, while it trains, a checkpoint.

runs/<name>/run.json             the configuration, data, provenance and curve: there once it has finished
runs/<name>/weights.safetensors
runs/<name>/scores/<name>.json   one test, with the correct queries of each episode
"""

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fsdg.errors import FsdgError
from fsdg.evaluation import REVISION
from fsdg.files import digest, write_json

FORMAT = 1


def run_name(description: dict[str, Any], data: list[str]) -> str:
    """From the configuration, the revision of its method, and the fingerprints of its data."""
    slug = re.sub(r"[^a-z0-9]+", "-", description["method"].lower().replace("+", "p")).strip("-")
    return f"{slug}-{digest([description, data])}"


def read_record(path: Path) -> dict[str, Any] | None:
    """None if it is absent or damaged: the work is then done again."""
    try:
        record = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    if not isinstance(record, dict) or "format" not in record:
        return None
    if record["format"] > FORMAT:
        raise FsdgError(
            f"{path} has format {record['format']}, and this fsdg reads up to {FORMAT}. Upgrade fsdg."
        )
    return record


def write_record(path: Path, record: dict[str, Any]) -> dict[str, Any]:
    """Returns the record as `read_record` will."""
    write_json(path, {"format": FORMAT} | record)
    return json.loads(path.read_bytes())


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.record = path / "run.json"
        self.weights = path / "weights.safetensors"
        self.checkpoint = path / "checkpoint.pt"

    def weights_digest(self) -> str | None:
        return hashlib.sha256(self.weights.read_bytes()).hexdigest()[:16] if self.weights.exists() else None

    def finished(self) -> dict[str, Any] | None:
        """The run's record, if its weights are whole."""
        record = read_record(self.record)
        return record if record and record["weights"] == self.weights_digest() else None

    def score(self, name: str) -> Path:
        return self.path / "scores" / f"{name}.json"

    def scores(self) -> Iterator[dict[str, Any]]:
        """Its scores, without those of replaced weights or of an earlier revision of the scoring."""
        run = read_record(self.record)
        for score in map(read_record, sorted(self.path.glob("scores/[!.]*.json"))):
            if run and score and (score["weights"], score["revision"]) == (run["weights"], REVISION):
                yield score


def stored_runs(results: Path) -> Iterator[tuple[RunFolder, dict[str, Any]]]:
    """Every finished run under `results`, with its record."""
    for path in sorted(results.glob("runs/*/run.json")):
        if record := read_record(path):
            yield RunFolder(path.parent), record
