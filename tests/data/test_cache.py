import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fsdg.data import cache as caching
from fsdg.data import load
from fsdg.errors import FsdgError


@pytest.fixture
def decoded(monkeypatch):
    """The files that went into a cache."""
    files, open_image = [], caching.open_image
    monkeypatch.setattr(caching, "open_image", lambda file: files.append(file) or open_image(file))
    return files


def test_each_image_is_decoded_once_and_the_root_is_left_alone(root, tree, cache, decoded):
    name, before = tree(root), set(root.rglob("*"))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda split: load(name, split, 8), ["base", "base", "all"]))
    load(name, "novel", 8)
    assert len(decoded) == len(set(decoded)) == 8
    assert set(root.rglob("*")) == before


def test_a_change_of_the_same_length_is_seen_and_replaces_the_cache(root, photo, cache):
    path = photo(root / "a" / "1.bmp", (8, 8))
    first = load(str(root), "all", 8).fingerprint
    photo(path, (8, 8))
    os.utime(path, (1, 1))
    changed = load(str(root), "all", 8)
    assert changed.fingerprint != first
    assert (changed.pixels([0]) == caching.open_image(path)).all()
    assert len(list(cache.rglob("*.u8"))) == 1
    photo(root / "a" / "2.bmp")
    assert load(str(root), "all", 8).fingerprint not in (first, changed.fingerprint)


def test_the_fingerprint_follows_the_content_alone(root, tree, tmp_path):
    name, copy = tree(root), shutil.copytree(root, tmp_path / "copy", copy_function=shutil.copy)
    assert load(name, "all", 8).fingerprint == load(str(copy), "all", 12).fingerprint
    assert len({load(name, split, 8).fingerprint for split in ("base", "val", "novel", "all")}) == 4
    (copy / "c" / "0.png").rename(copy / "a" / "2.png")  # the same images in the same order
    assert load(name, "base", 8).fingerprint != load(str(copy), "base", 8).fingerprint


@pytest.mark.parametrize("kept", [0, 100, -1])
def test_a_truncated_cache_is_rebuilt(root, tree, cache, kept):
    name = tree(root)
    expected = load(name, "base", 8).pixels(range(4))
    (file,) = cache.rglob("*.u8")
    whole = file.read_bytes()
    file.write_bytes(whole[:kept])
    np.testing.assert_array_equal(load(name, "base", 8).pixels(range(4)), expected)
    assert file.read_bytes() == whole


def test_a_full_disk_is_one_error_and_leaves_nothing(root, tree, cache, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(FsdgError, match=r"No space left.*FSDG_CACHE"):
        load(tree(root), "base", 8)
    assert not list(cache.rglob("*.u8"))


def test_order_is_kept_across_windows_of_threads(root, photo, monkeypatch):
    monkeypatch.setattr(caching, "IMAGES_IN_FLIGHT", 3)
    files = [photo(root / "a" / f"{number}.png", (8, 8)) for number in range(8)]
    expected = [caching.open_image(file) for file in files]
    np.testing.assert_array_equal(load(str(root), "all", 8).pixels(range(8)), expected)
