"""A finished run and a score, as a reader meets them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from safetensors.torch import load_file

from fsdg import paths
from fsdg.errors import FsdgError
from fsdg.evaluation.statistics import Estimate
from fsdg.hardware import Hardware
from fsdg.models import Method
from fsdg.runs.building import build_model
from fsdg.runs.config import RunConfig
from fsdg.runs.scores_csv import episode_accuracies, score_row
from fsdg.runs.store import RunFolder


@dataclass(frozen=True, eq=False)
class Run:
    config: RunConfig
    folder: RunFolder
    record: dict[str, Any]
    hardware: Hardware

    @property
    def name(self) -> str:
        return self.folder.path.name

    @property
    def recorded(self) -> bool:
        """Whether it came with the study."""
        return self.folder.path.is_relative_to(paths.RECORDED)

    @property
    def curve(self) -> pd.DataFrame:
        """A row for each epoch: step, mean loss, rate, accuracy on source validation classes, and more."""
        return pd.DataFrame(self.record["curve"])

    def model(self) -> Method:
        """A fresh copy of the trained model, in evaluation mode."""
        model = build_model(self.config, self.record["classes"], self.hardware)
        model.load_state_dict(load_file(self.folder.weights))
        return model.eval()

    def __repr__(self) -> str:
        variant = f" [{self.config.variant}]" if self.config.variant else ""
        return (
            f"Run({self.config.label}{variant} on {'+'.join(self.config.source)}, {self.config.steps} steps)"
        )


@dataclass(frozen=True, eq=False)
class Score:
    run: Run
    record: dict[str, Any]

    @cached_property
    def accuracies(self) -> np.ndarray:
        """Of each episode, in percent."""
        return episode_accuracies(self.record)

    @property
    def estimate(self) -> Estimate:
        return Estimate.of(self.accuracies)

    @property
    def accuracy(self) -> float:
        return self.estimate.mean

    @property
    def row(self) -> dict[str, Any]:
        """Its line of scores.csv, without the profile."""
        return score_row(self.run.record, self.record)

    def __sub__(self, other: "Score") -> Estimate:
        """The paired difference, in points."""
        if self.record["episodes"] != other.record["episodes"]:
            raise FsdgError(
                "These scores come from different episodes, so they cannot be paired. "
                "Score both on the same target, with the same ways, shots and number of episodes."
            )
        return Estimate.of(self.accuracies - other.accuracies)

    def __repr__(self) -> str:
        return repr(self.estimate)
