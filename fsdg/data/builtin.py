"""The data that needs no download: glyphs drawn from matplotlib's fonts, and scikit-learn's digits."""

import unicodedata
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from fsdg.data.alphabets import ALPHABETS
from fsdg.data.cache import Part, Stored, cached, short_digest
from fsdg.data.folders import split_by_index
from fsdg.data.looks import LOOKS, Canvas, Look

REVISION = 1  # raise it when the pictures change: it names their caches, and the runs that trained on them
DIGIT_COUNTS = (178, 182, 177, 183, 181, 182, 181, 179, 174, 180)  # known, so a warm load imports nothing
STENCIL = 128  # the side on which a glyph is set before it is posed
LEAST_CANVAS = 54  # smaller pictures are painted at this size and shrunk, so that textures do not alias


def drawn(name: str, split: str, side: int) -> tuple[dict[str, int], Part]:
    """The size of each class of a split, and its images."""
    if name == "digits":
        symbols = {f"digit {digit}": str(digit) for digit in range(10)}
    else:
        symbols = {unicodedata.name(glyph).lower(): glyph for glyph in ALPHABETS[name]}
    symbols = split_by_index(symbols)[split]
    counts = {
        label: DIGIT_COUNTS[int(symbol)] if name == "digits" else LOOKS[name].images
        for label, symbol in symbols.items()
    }

    def produce() -> Iterator[Stored]:
        original = 8 if name == "digits" else side
        for symbol in symbols.values():
            pictures = _digits(int(symbol)) if name == "digits" else _glyphs(symbol, LOOKS[name], side)
            for number, picture in enumerate(pictures):
                # Named by its recipe: its pixels vary by a level or two with the version of FreeType.
                identity = short_digest(f"{REVISION} {name} {symbol} {number}".encode())
                square = Image.fromarray(picture).resize((side, side), Image.Resampling.BICUBIC)
                yield square.convert("RGB").tobytes(), (identity, original, original, side)

    return counts, cached(
        f"{name}-{split}", [REVISION, list(counts.items())], side, sum(counts.values()), produce
    )


def _digits(digit: int) -> np.ndarray:
    from sklearn.datasets import load_digits

    digits = load_digits()
    ink = np.pad(digits.images[digits.target == digit], ((0, 0), (1, 1), (1, 1)))  # the centre crop's margin
    return (255 - ink * (255 / 16)).round().astype(np.uint8)


def _glyphs(glyph: str, look: Look, side: int) -> np.ndarray:
    """All the pictures of one class. The random draws do not depend on `side`."""
    rng, side = np.random.default_rng(ord(glyph)), max(side, LEAST_CANVAS)
    stencils = [_stencil(glyph, font) for font in look.fonts if ord(glyph) in _characters(font)]
    masks = [_posed(stencils[number % len(stencils)], look, side, rng) for number in range(look.images)]
    ink = np.stack(masks)[:, None].astype(np.float32) / 255
    painted = look.paint(Canvas(rng, look.images, side), ink)
    return (painted.clip(0, 1) * 255 + 0.5).astype(np.uint8).transpose(0, 2, 3, 1)


def _font_file(font: str) -> str:
    import matplotlib

    return str(Path(matplotlib.get_data_path(), "fonts", "ttf", f"{font}.ttf"))


@cache
def _characters(font: str) -> frozenset[int]:
    from matplotlib.ft2font import FT2Font

    return frozenset(FT2Font(_font_file(font)).get_charmap())


@cache
def _typeface(font: str) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(_font_file(font), STENCIL, layout_engine=ImageFont.Layout.BASIC)


def _stencil(glyph: str, font: str) -> Image.Image:
    """The glyph, cropped to its ink."""
    sheet = Image.new("L", (2 * STENCIL, 2 * STENCIL))
    ImageDraw.Draw(sheet).text((STENCIL, STENCIL), glyph, fill=255, font=_typeface(font), anchor="mm")
    return sheet.crop(sheet.getbbox())


def _posed(stencil: Image.Image, look: Look, side: int, rng: np.random.Generator) -> np.ndarray:
    """The stencil turned, sheared, scaled and moved, on a square of `side`."""
    turn, shear, stretch, *shift = rng.uniform(-1, 1, 5) * (
        np.radians(look.turn),
        0.12,
        0.1,
        *[look.shift] * 2,
    )
    fine = 2 * side  # an affine transform does not antialias
    scale = max(stencil.size) / (rng.uniform(*look.sizes) * fine)
    rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    matrix = scale * np.array([[1 + stretch, shear], [0, 1 - stretch]]) @ rotation
    offset = np.array(stencil.size) / 2 - matrix @ ((0.5 + np.array(shift)) * fine)
    coefficients = np.column_stack([matrix, offset]).ravel().tolist()
    return np.asarray(stencil.transform((fine, fine), Image.Transform.AFFINE, coefficients).reduce(2))
