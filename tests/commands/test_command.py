"""The command, on small notebooks of its own where the study's would take long."""

import json
import os
import signal
import subprocess
import sys
import time

import nbformat
import pytest

from fsdg import paths
from fsdg.cli import main
from fsdg.commands import execute

COMMON = 'profile = "demo"\ndata_root = None\nresults = None\nforce = False\n'
REPORT = "from pathlib import Path\nPath(results, profile, 'plain.txt').write_text(f'rate {learning_rate!r}')"


@pytest.fixture
def notebooks(tmp_path, monkeypatch):
    folder = tmp_path / "notebooks"
    folder.mkdir()
    bodies = {
        "plain": ("", REPORT),
        "refusing": (
            "train = False\ncolour = 'red'",
            "from fsdg import FsdgError\nraise FsdgError('Mend it.')",
        ),
        "slow": ("", "import time\nopen('started', 'w').close()\ntime.sleep(600)"),
    }
    for name, (own, body) in bodies.items():
        parameters = nbformat.v4.new_code_cell(COMMON + own, metadata={"tags": ["parameters"]})
        cells = [nbformat.v4.new_markdown_cell("# Title"), parameters, nbformat.v4.new_code_cell(body)]
        kernel = {"name": "python3", "language": "python", "display_name": "Python 3"}
        nbformat.write(
            nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), folder / f"{name}.ipynb"
        )
    monkeypatch.setattr(paths, "NOTEBOOKS", folder)
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.fixture
def executed(monkeypatch):
    """The parameters that each notebook would get, by the name of its executed copy."""
    calls = {}
    monkeypatch.setattr(execute, "execute", lambda _, copy, parameters: calls.update({copy.stem: parameters}))
    return calls


def test_a_failed_notebook_is_one_line_and_the_next_runs_on_our_kernel(
    notebooks, tmp_path, monkeypatch, capfd
):
    foreign = tmp_path / "jupyter" / "kernels" / "python3"
    foreign.mkdir(parents=True)
    (foreign / "kernel.json").write_text(json.dumps({"argv": ["no-such-python"], "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    assert main(["run", "refusing", "plain", "--results", "out {1}", "-p", "learning_rate", "1e-4"]) == 1
    out, err = capfd.readouterr()
    assert err.splitlines() == [
        "Running refusing",
        "fsdg: refusing: Mend it.",
        "Running plain",
        "fsdg: 1 of 2 failed: refusing.",
    ]
    copy = tmp_path / "out {1}" / "demo" / "plain.ipynb"
    assert copy.exists() and str(copy) in out and "rate 0.0001" in out


def test_parameters_go_only_to_those_that_take_them(notebooks, executed, tmp_path):
    words = [
        "--force",
        "--data-root",
        "notebooks",
        "-p",
        "colour",
        "blue",
        "-p",
        "augment",
        "true",
        "-p",
        "source",
        "7",
    ]
    before = time.time()
    assert main(["run", "all", "plain", *words]) == 0
    assert list(executed) == ["plain", "refusing", "slow"]
    plain = executed["plain"]
    assert executed["refusing"] == plain | {"train": True, "colour": "blue"}
    assert not plain.keys() & {"train", "colour"}
    assert (plain["data_root"], plain["augment"], plain["source"]) == (str(notebooks.resolve()), True, "7")
    assert before <= plain["force"] <= time.time()


def test_an_earlier_report_is_not_printed(notebooks, executed, tmp_path, capsys):
    (tmp_path / "demo").mkdir()
    (tmp_path / "demo" / "plain.txt").write_text("stale")
    assert main(["run", "plain", "--results", "."]) == 0
    assert "stale" not in capsys.readouterr().out.replace(str(tmp_path), "")


def test_a_table_runs_under_its_own_name(executed):
    assert (
        main(["run", "dsl-figure-6", "fum-table-4"])
        == main(["run", "06_dsl_tables", "-p", "table", "5"])
        == 0
    )
    tables = {name: parameters["table"] for name, parameters in executed.items()}
    assert tables == {"dsl-figure-6": "dsl-figure-6", "fum-table-4": "fum-table-4", "dsl-table-5": 5}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run fum-table-4 fum-tabel-5", "Did you mean 'fum-table-5'"),
        ("run fum-table-4 -p stepz 3", "Did you mean 'steps'"),
        ("run fum-table-4 -p steps 1e3", "whole number"),
        ("run fum-table-4 -p table 5", "already says"),
        ("run 04_fum_tables -p table 10", "fum-table-9"),
        ("run fum-table-4 -p results out", "--results"),
        ("run fum-table-4 --profile lapto", "Did you mean 'laptop'"),
        ("run fum-table-4 --data-root no/such/folder", "no folder"),
        ("run fum-table-4 dsl-table-1 -p stand_ins places=neon", "would be both"),
        ("list -p stepz 3", "Did you mean 'steps'"),
    ],
)
def test_a_bad_request_is_one_line_before_anything_runs(executed, capsys, words, message):
    assert main(words.split()) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line and not executed


def test_list_imports_nothing_heavy():
    code = "import sys, fsdg.cli; fsdg.cli.main(['list']); print(*sys.modules)"
    *lines, modules = subprocess.check_output(
        [sys.executable, "-X", "utf8", "-c", code], encoding="utf-8"
    ).splitlines()
    assert any("dsl-figure-8" in line for line in lines)
    assert not {"torch", "pandas", "papermill", "matplotlib"} & set(modules.split())


def test_list_and_a_dry_run_see_what_is_done(smoke, capsys):
    study = smoke()
    study.score(study.train("FUM(4)"), "chalk")
    where = ["--profile", "smoke", "--results", str(study.results), "-p", "device", "cpu"]
    assert main(["list", *where]) == main(["run", "fum-table-15", "--dry-run", *where]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert any(line.startswith("fum-table-15 1 / 8 ") for line in lines)
    assert any(line.startswith("done 1/2 scores") and "FUM(4) on print" in line for line in lines)
    assert any(line.startswith("1 of 4 runs are done; about") for line in lines)
    assert len(list(study.results.glob("runs/*"))) == 1


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_is_clean(notebooks, tmp_path):
    code = (
        "import pathlib, signal, sys, fsdg.cli, fsdg.paths\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "fsdg.paths.NOTEBOOKS = pathlib.Path('notebooks').resolve()\n"
        "sys.exit(fsdg.cli.main(['run', 'slow', 'plain']))"
    )
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE, text=True) as process:
        while not (tmp_path / "started").exists() and process.poll() is None:
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        # The kernel holds the pipe too, so this returns only once it is gone.
        lines = process.communicate(timeout=120)[1].split("\n")
    assert process.returncode == 130
    assert [line[:17] for line in lines if line] == ["Running slow", "fsdg: Interrupted"]
