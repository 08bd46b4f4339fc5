"""Results that are not scores, such as the points of a figure: one CSV each, which `fsdg record` keeps."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from fsdg import data, paths
from fsdg.data import MissingData
from fsdg.files import locked
from fsdg.runs.recording import MEASUREMENTS
from fsdg.runs.scores_csv import from_text, write_scores
from fsdg.runs.study import Study


def measured(
    study: Study, name: str, train: bool, measure: Callable[[], Iterable[dict[str, Any]]]
) -> pd.DataFrame:
    """With `train`, the rows that `measure` gives, which are saved; without, the recorded ones.

    Empty, with a line that says why, if they were never recorded or a target is missing.
    """
    path = (study.output if train else paths.RECORDED) / MEASUREMENTS / f"{name}.csv"
    if train:
        data.check(study.profile.source, study.data_root)  # without it, nothing can be measured
        try:
            with study.reading_data_once():
                rows = [{"profile": study.profile.name} | row for row in measure()]
        except MissingData as error:
            print(f"No data: {error}")
            return pd.DataFrame()
        if rows:
            with locked(path):
                write_scores(path, rows)
        return pd.DataFrame(rows)
    if not path.exists():
        print("Not run: there is no recorded result. Set `train` to measure it.")
        return pd.DataFrame()
    return pd.read_csv(path, keep_default_na=False).map(from_text)
