import csv
import json
import os
import shutil

import nbformat
import pytest

from fsdg import FsdgError, Study, paths
from fsdg.cli import main
from fsdg.commands.execute import execute
from fsdg.report.claims import published_scores
from fsdg.runs.config import RunConfig, Test
from fsdg.runs.finished import open_run, recorded_run
from fsdg.runs.measurements import measured
from fsdg.runs.outcomes import Records
from fsdg.runs.recording import record_scores, record_weights, recorded_models, recorded_rows
from fsdg.runs.scores_csv import write_scores
from fsdg.runs.store import stored_runs
from tools import headline

TINY = {"source": "print", "target": "chalk", "image_size": 32, "steps": 2, "episodes": 3}


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def study(tmp_path, monkeypatch):
    """A tiny study under a real profile, with nothing recorded yet."""
    monkeypatch.setattr(paths, "RECORDED", tmp_path / "recorded")
    return Study("laptop", results=tmp_path / "mine", validation_episodes=2, **TINY)


def test_a_recorded_run_repeats_in_an_empty_store(study, tmp_path, capsys):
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


@pytest.fixture
def recorded_model(study):
    """The scores of a recorded ProtoNet on two targets. Its twin of another seed has no weights."""
    run, twin = study.train("ProtoNet"), study.score(study.train("ProtoNet", seed=1)).run
    scores = {target: study.score(run, target) for target in ("chalk", "neon")}
    record_scores(study.results, "laptop", paths.RECORDED)
    record_weights(study.results, [run.name], paths.RECORDED)
    return scores, twin


def repeat(tmp_path, *words):
    return main(["repeat", *words, "--data-root", str(tmp_path), "--results", str(tmp_path / "other")])


def test_recorded_weights_are_scored_afresh_and_nothing_is_written(recorded_model, tmp_path, capsys):
    scores, _ = recorded_model
    score = scores["neon"]
    path = recorded_models()["ProtoNet-1-shot"].score(score.record["name"])
    path.write_text(json.dumps(score.record | {"correct": [0, 0, 0], "episodes": "others"}))
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}

    assert repeat(tmp_path, "ProtoNet-1-shot", "--score-only") == 0
    chalk, neon = capsys.readouterr().out.splitlines()
    assert chalk.endswith(f"{scores['chalk']}, recorded {scores['chalk'].accuracy:.2f}")
    assert score.accuracy > 0 and neon.endswith(f"{score}, recorded 0.00 on another copy of the data set")
    assert repeat(tmp_path, score.run.name, "--score-only", "--target", "neon") == 0
    assert capsys.readouterr().out.splitlines() == [neon]
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before


def test_a_recorded_result_gives_way_to_another_of_its_name_only_when_asked(study, recorded_model, capsys):
    def record(*words):
        assert main(["record", "--profile", "laptop", "--results", str(study.results), *words]) == 0
        return [line.split()[2] for line in capsys.readouterr().out.splitlines() if "Left out" in line]

    def files():
        return {path: path.read_bytes() for path in paths.RECORDED.rglob("*.*") if path.name != "scores.csv"}

    def scores_of(run):
        return [row["run"] for row in read(paths.RECORDED / "scores.csv")].count(run.name)

    measured(study, "gap", True, lambda: [{"x": 1}])
    assert record() == record() == []

    # As if another machine had made the recorded run: other weights, and one more score.
    scores, twin = recorded_model
    run, folder = scores["chalk"].run, recorded_models()["ProtoNet-1-shot"]
    shutil.copyfile(folder.score(scores["neon"].record["name"]), folder.score("theirs"))
    for path in folder.path.rglob("*.json"):
        path.write_text(json.dumps(json.loads(path.read_bytes()) | {"weights": "theirs"}))
    measured(study, "gap", True, lambda: [{"x": 2}])
    before = files()
    assert record() == ["gap.csv:", f"{run.name}:"]
    assert files() == before and scores_of(run) == 3

    assert record("--replace") == []
    assert (scores_of(run), scores_of(twin)) == (2, 1) and not recorded_models()
    assert list(measured(study, "gap", False, list)["x"]) == [2]


def test_what_cannot_be_repeated_is_refused_with_the_choices(recorded_model, tmp_path, capsys):
    _, twin = recorded_model
    for words, message in (
        ([twin.name, "--score-only"], "without weights. These have them: ProtoNet-1-shot."),
        (["ProtoNet-1-shot", "--target", "neno"], "Did you mean 'neon'? Choose from: chalk, neon."),
        (["ProtoNet-1shot"], "Did you mean 'ProtoNet-1-shot'?"),
    ):
        assert repeat(tmp_path, *words) == 1
        assert message in capsys.readouterr().err
    assert not (tmp_path / "other").exists()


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
    for _, run in stored_runs(paths.RECORDED):
        assert RunConfig.described_by(run["config"]).describe() == run["config"]


def test_the_readmes_table_is_the_one_that_the_records_give():
    [written] = headline.BLOCK.findall(headline.README.read_text(encoding="utf-8"))
    assert "±" in written and written == headline.markdown(headline.headline())


def test_the_readme_and_the_papers_table_agree_on_a_mean_of_seeds():
    cell = next(each for each in published_scores("mini", "cub") if each.row.label == "FUM(2,2)")
    budgets = Records(paths.RECORDED).budgets(cell)
    [estimate] = [each.estimate for each in budgets if each.runs[0]["config"]["steps"] == 8000]
    line = headline.headline().loc["laptop", "fum", "FUM(2,2)", 1]
    assert (line.accuracy, line.ci95) == pytest.approx((estimate.mean, estimate.ci95))


def test_the_records_stay_small():
    assert sum(path.stat().st_size for path in paths.RECORDED.rglob("*")) < 25e6


def test_recorded_weights_make_a_model_and_replace_the_one_of_their_name(study):
    for seed in (0, 1):
        run = study.score(study.train("ProtoNet", seed=seed)).run
        assert (
            main(["record", "--profile", "laptop", "--results", str(study.results), "--weights", run.name])
            == 0
        )
        assert open_run("ProtoNet-1-shot").record["weights"] == run.record["weights"]
    assert len(list(paths.RECORDED.rglob("*.safetensors"))) == 1


def test_a_variant_keeps_its_weights_beside_the_default_form_and_each_is_found(study):
    runs = [study.score(study.train("FUM(2)", update=update)).run for update in (True, False)]
    record_scores(study.results, "laptop", paths.RECORDED)
    record_weights(study.results, [run.name for run in runs], paths.RECORDED)
    assert list(recorded_models()) == ["FUM(2)-1-shot", "FUM(2)-1-shot [update=False]"]

    def found(**settings):
        run = recorded_run(study.configure("FUM(2)", **settings), study.hardware)
        return run and run.name

    assert [found(steps=99, seed=3), found(update=False)] == [run.name for run in runs]
    assert found(forget=False) is found(shots=5) is found(source="neon") is None


@pytest.mark.slow
def test_the_pictures_come_from_recorded_weights_with_no_training(tmp_path):
    study = Study("laptop", results=tmp_path / "mine", **TINY)
    score = study.score(study.train("ProtoNet"))
    recorded = tmp_path / "recorded"
    record_scores(study.results, "laptop", recorded)
    record_weights(study.results, [score.run.name], recorded)
    before = sorted(recorded.rglob("*"))
    notebook = nbformat.read(paths.NOTEBOOKS / "08_visualizations.ipynb", 4)
    redirect = f"import pathlib, fsdg.paths\nfsdg.paths.RECORDED = pathlib.Path({str(recorded)!r})"
    notebook.cells.insert(0, nbformat.v4.new_code_cell(redirect))
    nbformat.write(notebook, tmp_path / "in.ipynb")
    parameters = TINY | {"profile": "laptop", "results": str(tmp_path / "other"), "recorded_weights": True}
    execute(tmp_path / "in.ipynb", tmp_path / "out.ipynb", parameters | {"steps": 50})

    [drawn] = (tmp_path / "other" / "laptop" / "measurements").glob("*.csv")
    assert {(row["panel"], row["run"], row["score"]) for row in read(drawn)} == {
        (f"ProtoNet: {what}", score.run.name, str(score)) for what in ("features", "scores (control)")
    }
    assert "no weights for FEAT" in (tmp_path / "out.ipynb").read_text("utf-8")
    assert not list((tmp_path / "other").rglob("run.json")) and sorted(recorded.rglob("*")) == before
    with pytest.raises(FsdgError, match="No recorded weights fit"):
        execute(tmp_path / "in.ipynb", tmp_path / "out.ipynb", parameters | {"source": "neon"})


@pytest.mark.skipif("FSDG_DATA_ROOT" not in os.environ, reason="set FSDG_DATA_ROOT to the real data sets")
@pytest.mark.parametrize("name", recorded_models())
def test_a_recorded_model_gets_its_recorded_scores(name):
    run = open_run(name)
    study = Study(run.record["profile"], run.config.protocol, os.environ["FSDG_DATA_ROOT"])
    scores = [score for score in run.folder.scores() if score["test"]["target"] == "cub"]
    assert scores
    for score in scores:
        again = study.score(run, Test(**score["test"])).record
        if again["episodes"] != score["episodes"]:
            pytest.skip("this copy of CUB is not the one that was scored")
        # Another CPU or precision rounds a few close calls the other way.
        assert sum(again["correct"]) == pytest.approx(sum(score["correct"]), rel=0.005)
