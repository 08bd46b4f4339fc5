import json
import random
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import torch

from fsdg import Study

ROOT = Path(__file__).parents[2]


def settings(results, protocol="fum", **more):
    return {"profile": "smoke", "protocol": protocol, "results": str(results), "device": "cpu"} | more


@contextmanager
def training_elsewhere(study, method, options, until):
    """A process that has come to step `until`. It cannot finish before it is sent a line."""
    request = json.dumps([torch.get_num_threads(), study, method, options])
    command = [sys.executable, "-m", "tests.core.child", request]
    with subprocess.Popen(
        command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:
        try:
            assert f"{until}\n" in child.stdout
            yield child
        finally:
            child.kill()


@pytest.mark.parametrize(
    ("protocol", "method", "options"),
    [("fum", "FUM", {}), ("dsl", "DSL", {"batch_classes": 4, "batch_images": 2, "teacher_rounds": 2})],
)
def test_a_killed_run_resumes_to_the_same_weights(tmp_path, steps_taken, protocol, method, options):
    scale = {"steps": 14, "backbone": "conv4", "augment": True}
    whole = Study(**settings(tmp_path / "whole", protocol, **scale)).train(method, **options)
    steps_taken.clear()

    killed, chance = settings(tmp_path / "killed", protocol, **scale), random.Random(method)
    with training_elsewhere(killed, method, options, until=chance.randrange(4, 8)):
        time.sleep(chance.uniform(0, 0.1))  # so the kill may land in a step, a validation or a write
    resumed = Study(**killed).train(method, **options)

    assert steps_taken[0] >= 4 and steps_taken[-1] == 13
    assert resumed.folder.weights.read_bytes() == whole.folder.weights.read_bytes()
    assert resumed.record["curve"] == whole.record["curve"]  # the steps after the kept weights, too


def test_two_processes_that_ask_for_one_run_train_it_once(tmp_path, steps_taken):
    study = settings(tmp_path)
    with training_elsewhere(study, "ProtoNet", {}, until=3) as child:
        release = threading.Timer(0.5, lambda: print(file=child.stdin, flush=True))
        release.start()
        run = Study(**study).train("ProtoNet")
        release.join()
        assert child.wait() == 0
    assert steps_taken == [] and run.folder.finished() == run.record


def test_importing_changes_no_setting_and_training_needs_no_jupyter(tmp_path):
    command = [sys.executable, "-m", "tests.core.fresh_import", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.stdout == "ProtoNet\n", done.stderr
