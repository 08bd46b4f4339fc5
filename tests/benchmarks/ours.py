"""fsdg's side of each case. Each function returns the work to time, and what to multiply the time by."""

import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import torch

from fsdg import Study, data
from fsdg.evaluation.scoring import evaluate
from fsdg.evaluation.scoring import score_features as score
from fsdg.runs.building import build_model, build_scheme
from fsdg.samplers import EpisodeSampler
from fsdg.training.cuda_graph import stepper
from tests.benchmarks.images import class_files, domain_names


def _plan(case, root, precision, device):
    settings = {name: getattr(case, name) for name in ("backbone", "ways", "shots", "image_size")}
    if case.protocol == "dsl":
        settings["domains"] = domain_names(root)
    study = Study(
        "laptop", case.protocol, root, precision=precision, device=device, cuda_tuning=True, **settings
    )
    return study, study.configure(case.method)


def train(case, root, precision, device):
    study, config = _plan(case, root, precision, device)
    domains = [study.images(name, "base", augment=config.augment) for name in config.source]
    for part in (part for domain in domains for part in domain.parts):
        part.pixels.reshape(-1)[::4096].sum()  # into the page cache, as after a run's first epoch
    step, steps = stepper(build_scheme(config, domains, study.hardware)), itertools.count()
    for _ in config.source[1:] if case.method == "DSL" else ():  # its first round has no teacher
        step(next(steps))
    return lambda: step(next(steps)).item(), 1


def _episodes(case, images):
    return EpisodeSampler(images, case.ways, case.shots, 15).draw(range(case.episodes))


def score_images(case, root, precision, device):
    study, config = _plan(case, root, precision, device)
    model = build_model(config, 64, study.hardware)

    def work():
        images = study.images("mini", "novel")
        evaluate(model, images, _episodes(case, images), study.hardware)

    return work, 1


def score_features(case, root, precision, device):
    study, config = _plan(case, root, precision, device)
    model, images = build_model(config, 64, study.hardware).eval(), study.images("mini", "novel", 84)
    with torch.no_grad():
        shape = model.embed(torch.zeros(1, 3, case.image_size, case.image_size, device=device)).shape[1:]
    features = torch.rand(len(images), *shape).to(device, study.hardware.dtype)
    return lambda: score(model, features, _episodes(case, images), study.hardware), 1


def build_cache(case, root, precision, device):
    """`case.episodes` images, linked into a tree of class folders."""
    scratch = tempfile.TemporaryDirectory()
    files = itertools.cycle(itertools.chain(*class_files("mini", "novel", root)))
    for number in range(case.episodes):
        link = Path(scratch.name, "tree", f"class {number // 600}", f"{number}.jpg")
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(next(files))

    def work():
        os.environ["FSDG_CACHE"] = tempfile.mkdtemp(dir=scratch.name)
        data.load(str(Path(scratch.name, "tree")), "all", case.image_size)

    return work, 1


def _command(*words):
    subprocess.run([sys.executable, "-m", "fsdg.cli", *words], check=True, capture_output=True)


def list_command(case, root, precision, device):
    return lambda: _command("list"), 1


def rerun_notebook(case, root, precision, device):
    """The untimed first call trains, unless the results folder has the demo's runs."""
    return lambda: _command("run", case.method), 1
