"""Accelerators against the CPU. Only the resident images can be checked without one."""

import numpy as np
import pytest
import torch

from fsdg import data
from fsdg.data.augment import batch, resident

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
@pytest.mark.parametrize("method", ["ProtoNet", "FUM(2,2)"])
def test_a_cuda_graph_trains_as_plain_launches_do(smoke, tmp_path, method):
    plain, graphed = (
        smoke(device="cuda", cuda_tuning=tuned, results=tmp_path / str(tuned), steps=12).train(method).curve
        for tuned in (False, True)
    )
    assert list(graphed["loss"]) == pytest.approx(list(plain["loss"]), rel=0.05)
