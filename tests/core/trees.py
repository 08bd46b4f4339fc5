"""Small trees of class folders. In sorted order, classes 0 and 2 of every four are base, 1 val, 3 novel."""

import numpy as np
from PIL import Image


def write_image(path, rng, size=16):
    """A coarse pattern under fine noise."""
    look = rng.integers(60, 196, (4, 4, 3)).repeat(size // 4, 0).repeat(size // 4, 1)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray((look + rng.integers(-60, 60, (size, size, 3))).astype(np.uint8)).save(path)


def write_tree(folder, classes=20, images=4, size=16):
    """Classes `<folder name>00`, `<folder name>01`, …, whose images all differ."""
    rng = np.random.default_rng(list(folder.name.encode()))
    for label in range(classes):
        for number in range(images):
            write_image(folder / f"{folder.name}{label:02}" / f"{number}.png", rng, size)
    return str(folder)
