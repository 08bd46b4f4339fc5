import itertools

import numpy as np
import pytest
from PIL import Image

from fsdg.data.catalog import CATALOG


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache of the test's own."""
    monkeypatch.setenv("FSDG_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


@pytest.fixture
def photo():
    """Writes a smooth colourful image, a new one each time unless a seed is given."""
    seeds = itertools.count(1000)

    def write(path, size=(20, 16), seed=None):
        rng = np.random.default_rng(next(seeds) if seed is None else seed)
        image = Image.fromarray(rng.integers(0, 256, (6, 6, 3), np.uint8)).resize(size)
        path.parent.mkdir(parents=True, exist_ok=True)
        image.save(path)
        return path

    return write


@pytest.fixture
def tree(photo):
    """Writes a tree of class folders, and returns its name for `load`."""

    def write(folder, classes="abcd", images=2, size=(20, 16)):
        for name, number in itertools.product(classes, range(images)):
            photo(folder / name / f"{number}.png", size)
        return str(folder)

    return write


@pytest.fixture
def catalog():
    """Forgets what the test registers."""
    before = dict(CATALOG)
    yield CATALOG
    CATALOG.clear()
    CATALOG.update(before)
