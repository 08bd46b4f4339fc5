"""The benchmark's images: the user's real ones, or JPEG files of the same sizes that it makes."""

from pathlib import Path

import numpy as np
from PIL import Image

from fsdg.data.catalog import find
from tests.benchmarks.cases import DOMAINS


def write_tree(folder, classes, each, side, seed):
    """Smooth random pictures with some grain, which decode at about the speed of photographs."""
    rng = np.random.default_rng(seed)
    for name in classes:
        (folder / name).mkdir(parents=True)
        for number in range(each):
            coarse = Image.fromarray(rng.integers(16, 240, (8, 8, 3), np.uint8)).resize((side, side))
            grainy = np.asarray(coarse) + rng.integers(0, 16, (side, side, 3), np.uint8)
            Image.fromarray(grainy.clip(0, 255)).save(folder / name / f"{number}.jpg", quality=95)


def generate(root):
    for seed, (split, classes, each) in enumerate([("train", 64, 60), ("val", 20, 40), ("test", 20, 600)]):
        names = [f"n{seed}{number:07}" for number in range(classes)]
        write_tree(root / "mini-imagenet" / split, names, each, 84, seed)
    for seed, domain in enumerate(DOMAINS, 3):
        write_tree(root / "generated" / domain, [f"{domain} {number}" for number in range(140)], 10, 96, seed)


def domain_names(root):
    return [f"generated/{name}" if (Path(root) / "generated").is_dir() else name for name in DOMAINS]


def class_files(name, split, root):
    """For each class, its files: the same that fsdg reads."""
    data_set, folder = find(name, root)
    classes = data_set.listing(folder)[split]
    return [files for label, files in classes.items() if not label.startswith(data_set.shared_with_mini)]
