import csv

import pytest

from fsdg.cli import main
from fsdg.commands.jobs import notebook_paths
from fsdg.runs.cells import plan_cells
from fsdg.runs.experiments import load_experiments
from fsdg.runs.outcomes import Records
from fsdg.runs.profiles import get_profile
from fsdg.runs.scores_csv import as_text


@pytest.mark.slow
def test_smoke_executes_every_row_of_every_table_and_figure(tmp_path, capsys):
    assert main(["run", "all", "--profile", "smoke", "--results", str(tmp_path)]) == 0
    printed, output, records = capsys.readouterr().out, tmp_path / "smoke", Records(tmp_path)
    assert {path.stem for path in output.glob("*.ipynb")} == notebook_paths().keys()
    for name, experiment in load_experiments().items():
        assert experiment.caption in printed
        assert all(map(records.has, plan_cells(experiment, get_profile("smoke", experiment.protocol)))), name
        folder, kinds = ("figures", ["png", "pdf"]) if experiment.plot else ("tables", ["md", "tex"])
        assert all((output / folder / f"{name}.{kind}").stat().st_size for kind in kinds)
        lines = list(csv.DictReader((output / folder / f"{name}.csv").read_text("utf-8").splitlines()))
        scored = {line["row"] for line in lines if line["accuracy"]}
        assert scored == {as_text(row.label) for row in experiment.rows if not row.quoted}, name
        assert not any(line["difference"] for line in lines)
