"""Each method's training step and evaluation beside ProtoNet's, all with Conv-4 at 84 px."""

import statistics
import time

import numpy as np

from fsdg import Study
from fsdg.evaluation.scoring import embed, evaluate, score_features
from fsdg.hardware import keep_freed_memory
from fsdg.runs.building import build_scheme
from fsdg.samplers import EpisodeSampler
from tests.benchmarks.images import domain_names

METHODS = [
    *("ProtoNet", "FUM(2,2)", "TCN", "MAML", "MatchingNet", "RelationNet", "FEAT", "Baseline", "Baseline++"),
    *("DSL", "GNN", "TPN", "NSAE", "RelationNet+FT", "RelationNet+LFT", "RelationNet+ATA"),
]


def _seconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def _step(scheme, step):
    scheme.step(step).item()


def _scoring(model, images, hardware):
    """Seconds for 600 5-shot episodes: embedding the images, and the head timed on a sample."""
    episodes = EpisodeSampler(images, 5, 5, 15).draw(range(600))
    if model.adapts_encoder:
        return 300 * _seconds(evaluate, model, images, episodes[:2], hardware)
    started = time.perf_counter()
    features = embed(model, images, np.arange(len(images)), hardware)
    embedding = time.perf_counter() - started
    for count in (20, 600):
        head = 600 / count * _seconds(score_features, model, features, episodes[:count], hardware)
        if head > 30:
            break
    return embedding + head


def method_rows(root, hardware):
    settings = {"backbone": "conv4", "augment": False, "domains": domain_names(root)}
    study, first = Study("laptop", "dsl", root, device=hardware.device.type, **settings), None
    for method in METHODS:
        config = study.configure(method)
        scheme = build_scheme(config, [study.images(name, "base") for name in config.source], hardware)
        with keep_freed_memory():
            steps = [_seconds(_step, scheme, step) for step in range(8)]
        images = config.entry.batch or 85 * config.entry.presets.get("tasks", 1)
        step = statistics.median(steps[3:])
        times = step / images, _scoring(scheme.model, study.images("mini", "novel"), hardware)
        first = first or times
        yield {
            "method": method,
            "step_ms": round(1000 * step),
            "images_a_step": images,
            "train_over_protonet": round(times[0] / first[0], 1),
            "eval_s": round(times[1], 1),
            "eval_over_protonet": round(times[1] / first[1], 1),
        }
