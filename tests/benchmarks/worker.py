"""Times one side of one case in this process, and prints the median."""

import argparse
import json
import statistics
import time
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path

from fsdg.hardware import keep_freed_memory
from tests.benchmarks.cases import CASES


def median_seconds(case, side, root, device):
    if side.startswith("baseline"):
        work, scale = getattr(import_module("tests.benchmarks.baselines"), case.work)(case, root, device)
    else:
        work, scale = getattr(import_module("tests.benchmarks.ours"), case.work)(case, root, side, device)
    # Whole passes over a data set are long enough to need no warming up.
    for _ in range({"train": min(4, case.repeats), "rerun_notebook": 1}.get(case.work, 0)):
        work()
    seconds = []
    for _ in range(case.repeats):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return scale * statistics.median(seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("case", choices=CASES)
    parser.add_argument("side", choices=["baseline", "baseline+allocator", "float32", "bfloat16"])
    parser.add_argument("root", type=Path)
    parser.add_argument("device")
    asked = parser.parse_args()
    case = CASES[asked.case]
    # fsdg's loop sets the allocator around its steps, and its scoring does so by itself.
    tuned = asked.side == "baseline+allocator" or (asked.side != "baseline" and case.work == "train")
    with keep_freed_memory() if tuned else nullcontext():
        print(json.dumps(median_seconds(case, asked.side, asked.root, asked.device)))
