"""Stored runs are reused while a method's revision stays the same, so its arithmetic must stay the same too.

After changing a method, raise its `revision` in fsdg/runs/methods.py; after changing a head that any model
can borrow, `REVISION` in fsdg/evaluation/__init__.py. Then, or after adding a method, run

    python -m tests.core.test_golden

It writes the entries that are new or have a new revision, and refuses to change any other.

The steps run in float64. In float32, one ReLU that rounds the other way on another CPU moves the scores of
NSAE or ATA by a third of their spread, and a tolerance that allowed for it would catch little.
"""

import json
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import torch

from fsdg import Study, losses
from fsdg.evaluation import REVISION, scoring
from fsdg.models import ProtoNet
from fsdg.runs.building import build_scheme
from fsdg.runs.methods import DOMAIN_SWITCH, METHODS
from fsdg.training import domain_switch
from tests.core.trees import write_tree

GOLDEN = Path(__file__).with_name("golden.json")
NAMES = [*METHODS, "heads"]
WAYS, SHOTS, QUERIES = 3, 2, 2


def write_domains(root):
    return [write_tree(root / name, 2 * WAYS, SHOTS + QUERIES, 32) for name in "abc"]


@contextmanager
def float64():
    torch.set_default_dtype(torch.float64)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


def synthetic(rows, size):
    """An image for each row, the same to the last bit on every CPU."""
    pixels = [np.random.default_rng(row).random((3, size, size)) for row in rows.ravel()]
    return torch.from_numpy(4 * np.stack(pixels) - 2).unflatten(0, rows.shape)


def measure(name, domains):
    """The losses of two steps, or of a round and one more for DSL's schemes, then one episode's scores."""
    if name == "heads":
        return measure_heads()
    entry = METHODS[name]
    switching = entry.scheme == DOMAIN_SWITCH
    protocol = "dsl" if switching or name in ("GNN", "TPN", "NSAE") or "+" in name.rstrip("+") else "fum"
    settings = {
        "source": domains[0],
        "domains": domains[1:],
        "ways": WAYS,
        "shots": SHOTS,
        "queries": QUERIES,
    }
    # ResNet-10 is slow in float64, so two methods stand for all that use it.
    settings["backbone"] = "resnet10" if name in ("DSL", "GNN+FT") else "conv4"
    size = 16 if name == "MAML" else 32  # its second-order steps are slow, too
    study = Study("smoke", protocol, device="cpu", precision="float32", image_size=size, **settings)
    config = study.configure(name, **({"batch_classes": WAYS, "batch_images": 2} if switching else {}))
    sources = [study.images(source, "base", augment=config.augment) for source in config.source]
    classes = np.stack(sources[0].members)
    rows = np.concatenate([classes[:, :SHOTS].ravel(), classes[:, SHOTS:].ravel()])[None]
    labels = torch.arange(WAYS).repeat_interleave(SHOTS)[None]

    with float64():
        scheme = build_scheme(config, sources, study.hardware)
    numbers = {"pixels": scheme.load(rows, 0)[0].std(dim=(1, 2, 3))}  # the transform or the augmentation
    scheme.load = lambda rows, step: synthetic(rows, size)
    model, images = scheme.model.train(), synthetic(rows, size)
    with float64():
        torch.manual_seed(0)
        numbers["losses"] = torch.stack([scheme.step(step) for step in range(3 if switching else 2)])
        assert numbers["losses"][0] > 0.01, "The task is so easy that its loss says nothing."
        with torch.no_grad():
            numbers["scores"] = model.eval()(images, labels, WAYS)
    return rounded(entry.revision, numbers)


def measure_heads():
    """The heads that any model can borrow have a revision of their own, which retrains nothing."""
    support, queries = torch.from_numpy(np.random.default_rng(0).random((2, 1, 12, 8)))
    episode = support, torch.arange(12)[None] % WAYS, queries, WAYS
    with float64():
        numbers = {
            head: scoring.choose_head(ProtoNet(), head)(*episode) for head in scoring.HEADS if head != "own"
        }
    return rounded(REVISION, numbers)


def rounded(revision, numbers):
    return {"revision": revision} | {
        quantity: [float(f"{value:.9g}") for value in values.flatten().tolist()]
        for quantity, values in numbers.items()
    }


def differences(found, stored):
    """Numbers count by their spread, which for an untrained FUM's scores is far below their size."""
    return [
        quantity
        for quantity in found.keys() - {"revision"}
        if not np.allclose(found[quantity], stored[quantity], rtol=1e-7, atol=1e-3 * np.std(stored[quantity]))
    ]


def regenerate(path, names, domains):
    """Returns the names whose arithmetic changed under an unchanged revision. Their entries stay."""
    stored, refused = json.loads(path.read_text()) if path.exists() else {}, []
    for name in names:
        found = measure(name, domains)
        if name not in stored or stored[name]["revision"] != found["revision"]:
            stored[name] = found
        elif differences(found, stored[name]):
            refused.append(name)
    lines = [f"  {json.dumps(name)}: {json.dumps(stored[name])}" for name in NAMES if name in stored]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    return refused


@pytest.fixture(scope="module")
def domains(tmp_path_factory):
    return write_domains(tmp_path_factory.mktemp("golden"))


@pytest.mark.parametrize("name", NAMES)
def test_the_arithmetic_is_that_of_its_revision(name, domains):
    found, stored = measure(name, domains), json.loads(GOLDEN.read_text()).get(name, {})
    assert stored.get("revision") == found["revision"], "Run: python -m tests.core.test_golden"
    assert not differences(found, stored), f"The numbers of {name} changed. Raise the revision."


def test_regenerating_needs_a_new_revision(tmp_path, domains, monkeypatch):
    path, entry = tmp_path / "golden.json", METHODS["DSL"]
    before = json.dumps({"DSL": json.loads(GOLDEN.read_text())["DSL"]})
    path.write_text(before)
    monkeypatch.setattr(domain_switch, "binary_kl", lambda *arguments: 2 * losses.binary_kl(*arguments))
    assert regenerate(path, ["DSL"], domains) == ["DSL"]
    assert json.loads(path.read_text()) == json.loads(before)

    monkeypatch.setitem(METHODS, "DSL", replace(entry, revision=entry.revision + 1))
    assert regenerate(path, ["DSL"], domains) == []
    assert differences(json.loads(path.read_text())["DSL"], json.loads(before)["DSL"])


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        patch.setenv("FSDG_CACHE", f"{scratch}/cache")
        refused = regenerate(GOLDEN, sys.argv[1:] or NAMES, write_domains(Path(scratch)))
    if refused:
        sys.exit(f"Changed with no new revision, so left as they were: {', '.join(refused)}")
