import csv
import json

import pytest

from fsdg import FsdgError, Study, paths
from fsdg.cli import main
from fsdg.runs.recording import record_scores, recorded_rows
from fsdg.runs.scores_csv import write_scores
from fsdg.runs.store import stored_runs

TINY = {"source": "print", "target": "chalk", "image_size": 32, "steps": 2, "episodes": 3}


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_a_recorded_run_repeats_in_an_empty_store(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(paths, "RECORDED", tmp_path / "recorded")
    study = Study("laptop", results=tmp_path / "mine", validation_episodes=2, **TINY)
    score = study.score(study.train("FUM(2)", update=False, pretrain="Baseline"), shots=2)
    assert main(["record", "--profile", "laptop", "--results", str(tmp_path / "mine")]) == 0
    [row] = read(paths.RECORDED / "scores.csv")
    assert (row["profile"], row["run"], row["accuracy"]) == (
        "laptop",
        score.run.name,
        str(score.row["accuracy"]),
    )
    assert {path.suffix for path in paths.RECORDED.rglob("*.*")} == {".json", ".csv"}

    command = json.loads((paths.RECORDED / "runs" / row["run"] / "run.json").read_bytes())["command"]
    capsys.readouterr()
    assert main([*command.split()[1:-1], str(tmp_path), "--results", str(tmp_path / "other")]) == 0
    printed = capsys.readouterr().out
    assert f"2-shot: {score}, recorded {score.accuracy:.2f}" in printed and "differs" not in printed


@pytest.mark.parametrize(("profile", "message"), [("demo", "real data"), ("laptop", "no scores")])
def test_nothing_to_record(tmp_path, profile, message):
    with pytest.raises(FsdgError, match=message):
        record_scores(tmp_path, profile, tmp_path / "recorded")


def test_the_committed_scores_follow_from_their_episodes(tmp_path):
    write_scores(tmp_path / "scores.csv", recorded_rows(paths.RECORDED))
    committed, computed = (
        {row["score"]: row for row in read(folder / "scores.csv")} for folder in (paths.RECORDED, tmp_path)
    )
    assert committed == computed


def test_the_committed_runs_come_from_todays_methods():
    from fsdg.runs.config import RunConfig

    for _, run in stored_runs(paths.RECORDED):
        assert RunConfig.described_by(run["config"]).describe() == run["config"]


def test_the_readme_quotes_the_recorded_scores():
    recorded = {
        (
            row["method"],
            row["shots"],
            row["variant"],
            f"{float(row['accuracy']):.2f} ± {float(row['ci95']):.2f}",
        )
        for row in read(paths.RECORDED / "scores.csv")
        if row["target"] == "cub"
    }
    lines = (paths.STUDY / "README.md").read_text(encoding="utf-8").splitlines()
    rows = [line.strip("| ").split(" | ") for line in lines if line.startswith("|") and "±" in line]
    assert rows
    for method, _, shots, ours, untrained, _ in rows:
        assert (method, shots, "", ours) in recorded
        assert any(each[1:] == (shots, "untrained", untrained) for each in recorded)
