import unicodedata

import numpy as np
import pytest

from fsdg.data import builtin, load
from fsdg.data.alphabets import ALPHABETS
from fsdg.data.looks import LOOKS

# The mean colour, and the mean step between neighbouring pixels, of each validation split at 32 px.
GOLDEN = {
    1: {
        "print": [187.5, 178.2, 174.2, 14.3],
        "chalk": [78.7, 94.6, 90.9, 11.8],
        "neon": [62.9, 52.6, 69.7, 15.0],
        "stamp": [194.2, 171.7, 145.6, 22.7],
        "mosaic": [77.8, 102.7, 117.1, 24.8],
    }
}


def test_no_two_classes_share_a_shape():
    """Catches homoglyphs, which fonts draw from one outline, and glyphs that every font lacks."""
    fonts = {glyph: LOOKS[name].fonts for name, alphabet in ALPHABETS.items() for glyph in alphabet}
    assert len(fonts) == sum(map(len, ALPHABETS.values()))
    assert all(any(ord(glyph) in builtin._characters(font) for font in fonts[glyph]) for glyph in fonts)
    glyphs = [*fonts, *"0123456789"]
    shapes = np.array([np.ravel(builtin._stencil(glyph, "DejaVuSans").resize((24, 24))) for glyph in glyphs])
    first, second = np.nonzero(np.triu(np.corrcoef(shapes), 1) > 0.95)
    assert [(glyphs[a], glyphs[b]) for a, b in zip(first, second, strict=True)] == []


@pytest.mark.parametrize("name", ALPHABETS)
def test_a_glyph_domain_is_large_enough_and_neither_trivial_nor_noise(name):
    images = load(name, "val", 32)
    assert len(ALPHABETS[name]) >= 64 and min(map(len, images.members)) >= 40
    assert images.classes[0] == unicodedata.name(ALPHABETS[name][1]).lower()
    pixels, rng, correct = images.pixels(range(len(images))).astype(np.float32), np.random.default_rng(0), []
    for _ in range(200):
        ways = rng.choice(len(images.classes), 5, replace=False)
        pairs = pixels[[rng.choice(images.members[way], 2, replace=False) for way in ways]].reshape(5, 2, -1)
        correct += list(np.square(pairs[:, None, 1] - pairs[:, 0]).sum(axis=2).argmin(axis=1) == range(5))
    assert 0.25 < np.mean(correct) < 0.5
    summary = [*pixels.mean(axis=(0, 1, 2), dtype=float), np.abs(np.diff(pixels, axis=2)).mean()]
    assert summary == pytest.approx(GOLDEN[builtin.REVISION][name], abs=0.4), "raise builtin.REVISION"


@pytest.mark.parametrize("name", ALPHABETS)
def test_a_class_is_the_same_scene_at_any_size(name):
    small, large = (builtin._glyphs(ALPHABETS[name][0], LOOKS[name], side) for side in (54, 108))
    halved = large.reshape(-1, 54, 2, 54, 2, 3).mean(axis=(2, 4))
    assert np.abs(halved - small).mean() < np.abs(halved - small[::-1]).mean() / 2


def test_digits_are_scikit_learns():
    from sklearn.datasets import load_digits

    images, digits = load("digits", "all", 35), load_digits()
    centres = slice(4, 34, 4)  # stored at 40 px, four to a cell
    for name, members in zip(images.classes, images.members, strict=True):
        originals = digits.images[digits.target == int(name.removeprefix("digit "))]
        assert (
            np.corrcoef(images.pixels(members)[:, centres, centres, 0].ravel(), originals.ravel())[0, 1]
            < -0.97
        )
    assert len(images) == len(digits.target)
