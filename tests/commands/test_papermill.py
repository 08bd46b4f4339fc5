"""The notebooks under plain papermill, with no `fsdg` command in front."""

import re
import subprocess
import sys

import nbformat
import pytest
from jupyter_client.manager import run_kernel

from fsdg.paths import NOTEBOOKS


def papermill(notebook, folder, *words):
    command = [sys.executable, "-m", "papermill", notebook, "out.ipynb", "--no-progress-bar", *words]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")


@pytest.mark.slow
def test_a_misspelt_parameter_is_an_error(tmp_path):
    done = papermill(NOTEBOOKS / "02_fum.ipynb", tmp_path, "-p", "stpes", "3", "-p", "results", "store")
    assert done.returncode and "Unknown parameter 'stpes'. Did you mean 'steps'?" in done.stderr
    assert not (tmp_path / "store").exists()


@pytest.mark.slow
def test_progress_reaches_the_terminal_and_stays_out_of_the_notebook(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTEST_CURRENT_TEST")  # ipykernel treats its streams differently under pytest
    code = """import time
from fsdg.progress import progress
with progress(desc="Long" + " work", total=100) as bar:
    time.sleep(0.1)
    bar.update(10)
    bar.refresh()"""
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)], metadata=kernel)
    nbformat.write(notebook, tmp_path / "in.ipynb")
    done = papermill("in.ipynb", tmp_path)
    assert re.search(r"Long work.*10/100 \[\d\d:\d\d<", done.stderr), done.stderr
    assert not nbformat.read(tmp_path / "out.ipynb", 4).cells[0].outputs


@pytest.mark.slow
def test_a_front_end_with_a_person_at_it_gets_a_widget():
    code = "from fsdg.progress import progress\nprint(type(progress(desc='Work', total=3)).__name__)"
    printed = []
    with run_kernel(kernel_name="python3") as kernel:
        for person in (True, False):  # JupyterLab accepts input, and papermill does not
            kernel.execute_interactive(
                code,
                allow_stdin=person,
                output_hook=lambda sent: printed.append(sent["content"].get("text", "")),
            )
    assert "".join(printed).split() == ["tqdm_notebook", "tqdm"]
