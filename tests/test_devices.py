"""Accelerators against the CPU. Only the resident images can be checked without one."""

import numpy as np
import pytest
import torch

from fsdg import data
from fsdg.data.augment import batch, resident
from fsdg.runs.building import build_scheme
from fsdg.runs.methods import METHODS
from fsdg.training.cuda_graph import GraphedStep, stepper

CPU = torch.device("cpu")
ACCELERATOR = torch.accelerator.current_accelerator(check_available=True)
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.mark.parametrize("seed", [None, 0])
def test_resident_images_give_the_same_batches(seed):
    images = data.ImageSet.concatenate([data.load(name, "val", 32) for name in ("neon", "chalk")])
    held = resident(images, CPU, free_bytes=10**9)
    assert all(part.resident is not None for part in held.parts)
    rows = np.random.default_rng(0).permutation(len(images))[:20]
    first, second = (
        batch(each, rows, CPU, torch.float32, None if seed is None else np.random.default_rng(seed))
        for each in (images, held)
    )
    assert torch.equal(first, second)


def test_images_that_do_not_fit_stay_in_the_cache():
    images = data.load("neon", "val", 32)
    assert resident(images, CPU, free_bytes=images.parts[0].pixels.nbytes) is images


@pytest.mark.skipif(ACCELERATOR is None, reason="needs an accelerator")
@pytest.mark.parametrize(("protocol", "method"), [("fum", "ProtoNet"), ("fum", "FUM(2,2)"), ("dsl", "DSL")])
def test_an_accelerator_trains_and_scores_as_the_cpu_does(smoke, tmp_path, protocol, method):
    found = []
    for device in ("cpu", ACCELERATOR.type):
        study = smoke(protocol, device=device, precision="float32", results=tmp_path / device, episodes=50)
        run = study.train(method)
        found.append((run.curve["loss"][0], study.score(run).accuracy))
    assert found[1][0] == pytest.approx(found[0][0], rel=0.05)
    assert found[1][1] == pytest.approx(found[0][1], abs=5)


@needs_cuda
@pytest.mark.parametrize(
    ("protocol", "method"),
    [("fum", name) for name in METHODS if "+" not in name.strip("+") and not METHODS[name].multi_domain]
    + [("dsl", name) for name in ("domain-switch", "DSL", "Ours", "GNN+FT", "RelationNet+LFT", "TPN+ATA")],
)
def test_cuda_tuning_trains_and_scores_as_plain_launches_do(smoke, tmp_path, protocol, method):
    found = []
    for tuned in (False, True):
        study = smoke(protocol, device="cuda", cuda_tuning=tuned, results=tmp_path / str(tuned), episodes=20)
        run = study.train(method, steps=8)
        found.append((list(run.curve["loss"]), study.score(run).accuracy))
    assert found[1][0] == pytest.approx(found[0][0], rel=0.05)
    assert found[1][1] == pytest.approx(found[0][1], abs=5)


@needs_cuda
def test_a_graph_follows_a_change_of_rate(smoke):
    study = smoke(device="cuda", cuda_tuning=True)
    config = study.configure("ProtoNet")
    scheme = build_scheme(config, study.sources(config).bases, study.hardware)
    take_step, weight = stepper(scheme), next(scheme.model.parameters())
    moved = []
    for step, rate in enumerate([1e-3] * 5 + [0.0, 1e-3]):
        scheme.optimizer.param_groups[0]["lr"], before = rate, weight.detach().clone()
        take_step(step)
        moved.append(not torch.equal(before, weight))
    assert isinstance(take_step, GraphedStep)
    assert moved == [True] * 5 + [False, True]
