import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fsdg.data import ImageSet, load
from fsdg.data.imageset import class_identity
from fsdg.errors import FsdgError


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("n02099601-golden_retriever", "n02099601", True),
        ("n02099601-dog", "n02099602-dog", False),
        ("001.Black_footed_Albatross", "black-footed albatross", True),
        ("1.5 mm", "2.5 mm", False),
        ("737 jet", "747 jet", False),
        ("कल", "काल", False),
        ("12", "12", False),
    ],
)
def test_class_identity_across_data_sets(first, second, same):
    assert (class_identity(first, "here") == class_identity(second, "there")) is same


def test_without_drops_seen_classes_and_images(root, tree, photo):
    source = tree(root / "source", ["Big_Cat", "dog", "0"], 1, (240, 200))
    target = tree(root / "target", ["big cat", "0", "owl"])
    photo(root / "source" / "dog" / "leak.png", (240, 200), seed=1)
    photo(root / "target" / "owl" / "leak.bmp", (240, 200), seed=1)
    whole = load(target, "all", 8)
    unseen = whole.without([load(source, "all", 8, augment=True)])
    assert unseen.classes == ("0", "owl")
    assert unseen.labels.tolist() == [0, 0, 1, 1]
    np.testing.assert_array_equal(unseen.pixels(range(4)), whole.pixels(range(4)))
    assert unseen.census()["left_out"] == {
        "in a seen class": {"classes": 1, "images": 2},
        "identical to a seen image": {"classes": 0, "images": 1},
    }
    assert unseen.fingerprint != whole.fingerprint


def test_numbered_classes_count_within_one_data_set(root, tree):
    name = tree(root, "0123")
    census = load(name, "all", 8).without([load(name, "base", 8)]).census()
    assert census["left_out"] == {"in a seen class": {"classes": 2, "images": 4}}
    with pytest.raises(FsdgError, match="Nothing is left"):
        load(name, "val", 8).without([load(name, "all", 8)])


def test_identical_images_are_kept_once(root, tree, photo):
    name = tree(root)
    for path in ("a/x.png", "a/y.bmp", "d/x.png"):
        photo(root / path, seed=1)
    base, novel = load(name, "base", 8), load(name, "novel", 8)
    assert (len(base), len(novel), len(novel.without([base]))) == (5, 3, 2)
    assert load(name, "all", 8).census()["left_out"] == {"a duplicate": {"classes": 0, "images": 2}}


def test_sets_of_two_sizes_cannot_be_joined():
    with pytest.raises(FsdgError, match="one image size"):
        ImageSet.concatenate([load("digits", "val", 8), load("digits", "val", 9)])


@settings(derandomize=True, deadline=None, max_examples=15, database=None)
@given(st.lists(st.sampled_from(["base", "val", "novel", "all"]), min_size=1, max_size=3), st.integers(0, 99))
def test_subsets_and_concatenations_keep_each_image_with_its_class(splits, seed):
    rng = np.random.default_rng(seed)
    sets, pixels, names = [], [], []
    for split in splits:
        whole = load("digits", split, 8)
        keep = rng.random(len(whole)) < 0.02
        keep[rng.integers(len(whole))] = True
        sets.append(whole.keeping(keep, "not drawn"))
        pixels += list(whole.pixels(np.flatnonzero(keep)))
        names += [whole.classes[label] for label in whole.labels[keep]]
    joined = ImageSet.concatenate(sets)
    order = rng.permutation(len(joined))
    np.testing.assert_array_equal(joined.pixels(order), np.array(pixels)[order])
    assert [joined.classes[label] for label in joined.labels] == names
    expected = [np.flatnonzero(joined.labels == label).tolist() for label in range(len(joined.classes))]
    assert [members.tolist() for members in joined.members] == expected
    assert all(expected)
