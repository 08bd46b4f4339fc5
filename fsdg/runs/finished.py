"""Finding a finished run by name: the user's own, or one that the study has recorded with its weights."""

from dataclasses import replace
from pathlib import Path

from fsdg import paths
from fsdg.errors import FsdgError
from fsdg.hardware import Hardware
from fsdg.runs.config import RunConfig
from fsdg.runs.recording import recorded_models
from fsdg.runs.results import Run
from fsdg.runs.store import RunFolder


def open_run(
    name: str | Path, results: str | Path | None = None, device: str = "auto", precision: str = "auto"
) -> Run | None:
    """A recorded model's name, the name of a run in `results`, or a run's folder. None if it is none."""
    places = (paths.results_folder(results) / "runs" / name, Path(name).expanduser())
    own = (folder for folder in map(RunFolder, places) if folder.record.is_file())
    folder = recorded_models().get(str(name)) or next(own, None)
    return run_in(folder, Hardware.choose(device, precision)) if folder else None


def run_in(folder: RunFolder, hardware: Hardware) -> Run:
    """The finished run in `folder`, if today's code can rebuild its model."""
    record = folder.finished()
    if record is None:
        raise FsdgError(f"The run in {folder.path} has damaged or missing weights. Train it again.")
    if isinstance(record["config"]["revision"], str):
        raise FsdgError(
            f"The run {record['name']} is of your own method. In Python, pass what `Study.train` returns."
        )
    config = RunConfig.described_by(record["config"])
    if config.entry.revision != record["config"]["revision"]:
        raise FsdgError(f"{config.label} has changed since the run {record['name']}. Train it again.")
    return Run(config, folder, record, hardware)


def recorded_run(config: RunConfig, hardware: Hardware) -> Run | None:
    """The recorded model that is `config` but for its budget, seed and precision, if there is one."""
    free = {name: getattr(config, name) for name in ("steps", "epoch", "seed", "precision")}
    runs = (run_in(folder, hardware) for folder in recorded_models().values())
    return next((run for run in runs if replace(run.config, **free) == config), None)
