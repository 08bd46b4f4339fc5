import pytest

from fsdg import paths
from fsdg.evaluation import REVISION
from fsdg.files import digest
from fsdg.runs.cells import plan_cells
from fsdg.runs.experiments import load_experiments
from fsdg.runs.profiles import get_profile
from fsdg.runs.store import RunFolder, run_name, write_record


@pytest.fixture
def record(tmp_path, monkeypatch):
    """Writes a made-up score into an empty folder of recorded results: `correct` of each episode's 75."""
    monkeypatch.setattr(paths, "RECORDED", tmp_path / "recorded")

    def write(
        name, row, column, correct, profile="laptop", curve=(), differences="", changes=None, **settings
    ):
        experiment = load_experiments()[name]
        cells = plan_cells(experiment, get_profile(profile, experiment.protocol).override(**settings))
        cell = [each for each in cells if each.row.label == row][column]
        config = cell.config.describe() | {"precision": "float32"} | (changes or {})
        test = cell.test.describe() | {"episodes": len(correct)}
        folder = RunFolder(paths.RECORDED / "runs" / run_name(config, []))
        data = [{"name": each, "differences": differences, "fingerprint": each} for each in config["source"]]
        run = {"name": folder.path.name, "profile": profile, "config": config, "curve": list(curve)}
        write_record(folder.record, run | {"data": [*data, data[0]], "weights": "w"})
        score = {"test": test, "correct": correct, "episodes": digest(test), "weights": "w", "finished": 1}
        score["revision"] = REVISION
        write_record(
            folder.score(digest(test)), score | {"data": {"name": test["target"], "differences": ""}}
        )

    return write
