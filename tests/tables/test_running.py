"""Tables from new runs: what is checked first, what a failure costs, and what is saved."""

import csv
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from fsdg import FsdgError, Study
from fsdg.hardware import Hardware
from fsdg.report import expense, tables
from fsdg.report.paper_results import PaperResults
from fsdg.report.table_formats import Table
from fsdg.runs import timing
from fsdg.runs.cell_runner import CellRunner
from fsdg.runs.cells import plan_cells
from fsdg.runs.experiments import load_experiments
from fsdg.runs.outcomes import Outcome, Records
from fsdg.runs.profiles import get_profile
from fsdg.training.scheme import Scheme

EXPERIMENTS = load_experiments()


def shown(study, number):
    paper = PaperResults(study, "05_fum_ablations", number, train=True)
    paper.show(f"fum-table-{number}")
    text = (study.output / "tables" / f"fum-table-{number}.csv").read_text("utf-8")
    return paper, list(csv.DictReader(text.splitlines()))


def test_a_missing_data_set_costs_only_its_columns(smoke):
    study = smoke(stand_ins="cub=cub", steps=1)
    paper, lines = shown(study, 15)
    paper.finish()
    assert {line["status"] for line in lines if line["group"].endswith("CUB (stand-in source)")} == {
        "no data"
    }
    ours = [line for line in lines if line["accuracy"]]
    assert [(line["group"], line["difference"]) for line in ours] == [("print (stand-in)", "")] * 4
    assert float(ours[-1]["accuracy"]) == round(
        study.score(study.train("FUM(4)", shots=5), "print").accuracy, 2
    )
    assert "CUB_200_2011.tgz" in (study.output / "fum-table-15.txt").read_text("utf-8")
    cells = plan_cells(EXPERIMENTS["fum-table-15"], study.profile)
    assert sum(map(Records(study.results).has, cells)) == 4
    assert not any(map(Records(study.results).has, plan_cells(EXPERIMENTS["fum-table-15"], smoke().profile)))


def test_a_missing_source_costs_only_the_rows_that_train_on_it(smoke):
    study = smoke("dsl", stand_ins="places=places", backbone="conv4", steps=1)
    single, _, mixed, *_ = plan_cells(EXPERIMENTS["dsl-table-3"], study.profile)
    assert [CellRunner(study).outcome(cell).status for cell in (single, mixed)] == ["", "no data"]


def test_with_no_data_at_all_the_table_is_saved_and_the_notebook_fails(tmp_path):
    paper, lines = shown(Study("laptop", results=tmp_path), 12)
    assert {line["status"] for line in lines} == {"no data"}
    with pytest.raises(FsdgError, match="--data-root"):
        paper.finish()


def test_a_diverged_run_costs_its_cells_and_is_named_at_the_end(smoke, monkeypatch):
    step, tries = Scheme.step, []

    def diverging(self, number):
        if self.config.options and self.config.shots == 1:
            tries.append(number)
            return torch.tensor(torch.nan)
        return step(self, number)

    monkeypatch.setattr(Scheme, "step", diverging)
    paper, lines = shown(smoke(steps=1), 15)
    assert [(line["row"], line["column"]) for line in lines if line["status"] == "failed"] == [
        ("Fixed-d", "1-shot")
    ] * 2
    assert (sum(bool(line["accuracy"]) for line in lines), tries) == (6, [0])
    with pytest.raises(FsdgError, match=r"FUM\(4\) \[dilation=2\] on print, conv4, 1-shot: .*diverged"):
        paper.finish()


def test_the_last_tables_target_is_checked_before_the_first_run(smoke, tmp_path):
    rng = np.random.default_rng(0)
    for number in range(30):  # enough for 1 shot and 3 queries, but not for 5 shots
        folder = tmp_path / "few" / f"kind {number % 5}"
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(256, size=(32, 32, 3), dtype=np.uint8)).save(folder / f"{number}.png")
    study = smoke(stand_ins={"painting": tmp_path / "few"})
    with pytest.raises(FsdgError, match="5-shot episode"):
        PaperResults(study, "05_fum_ablations", 16, train=True)
    assert not (study.results / "runs").exists()


def test_a_folders_name_stays_text_in_every_format():
    experiment, name = EXPERIMENTS["fum-table-12"], r"./<b>a|b_$x$ 5% \input{c}"
    cells = plan_cells(experiment, get_profile("laptop").override(stand_ins={"cub": name}))
    table = Table(
        "Caption", tables.layout(experiment, [Outcome(cell, status="no data") for cell in cells]), [name]
    )
    assert table._repr_html_().count("./&lt;b&gt;a|b") == 2
    assert table.markdown().count(r"./\<b\>a\|b\_\$x\$ 5% \\input{c}") == 3
    assert table.latex().count(r"a\textbar{}b\_\$x\$ 5\% \textbackslash{}input\{c\}") == 2
    assert table.latex().isascii()


def test_multiply_accumulates_match_a_count_by_hand():
    config = plan_cells(EXPERIMENTS["fum-table-14"], get_profile("smoke"))[1].config
    measured = expense.measure(config, Hardware.choose("cpu"))
    assert (config.label, measured.parameters) == ("ProtoNet", 113_088)
    assert measured.encoder_macs == 20 * 9 * 64 * (3 * 32**2 + 64 * (16**2 + 8**2 + 4**2))
    assert measured.head_macs == (5 * 5 + 15 * 5) * 256  # the class means, then the distances
    with torch.no_grad():
        assert expense.count_macs(lambda: torch.ones(2, 5).addmm_(torch.ones(2, 3), torch.ones(3, 5))) == 30
        assert expense.count_macs(lambda: torch.nn.LSTM(3, 2)(torch.ones(7, 1, 3))) == 7 * 4 * 2 * (3 + 2)


def test_seconds_each_extrapolates_from_what_the_clock_says(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(timing.time, "perf_counter", lambda: clock[0])

    def work(size):
        clock[0] += 0.001 * size + (9 if clock[0] == 0 else 0)  # the first call is slow

    assert timing.seconds_each(work, 10**6) == pytest.approx(0.001)
    assert clock[0] < 10


def test_a_forecast_grows_with_the_work_and_leaves_out_what_is_done(smoke, monkeypatch):
    monkeypatch.setattr(timing, "seconds_each", lambda work, most: (work(1), 1.0)[1])
    study = smoke(epoch=100)
    cell = plan_cells(EXPERIMENTS["fum-table-15"], study.profile)[0]
    longer = replace(cell, config=replace(cell.config, steps=cell.config.steps + 50))
    short, long = timing.Forecast(study).add([cell, longer, cell])
    assert (short.state, long.seconds - short.seconds) == ("to do", 50)
    assert not (study.results / "runs").exists()
    run = study.train(cell.config)
    [trained] = timing.Forecast(study).add([cell])
    assert trained.state == "done" and 0 < trained.seconds < short.seconds
    study.score(run, cell.test)
    assert timing.Forecast(study).add([cell])[0].seconds == 0
    assert timing.Forecast(study, force=True).add([cell])[0].seconds == short.seconds
