"""How each glyph domain is painted. Arrays are float32 [images, channels, side, side], from 0 to 1."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


class Canvas:
    """Random paints and textures for a stack of pictures. Lengths are shares of the side."""

    def __init__(self, rng: np.random.Generator, count: int, side: int) -> None:
        self.rng, self.count, self.side = rng, count, side
        self.axis = (np.arange(side, dtype=np.float32) + 0.5) / side
        self.x, self.y = self.axis[None, :] - 0.5, self.axis[:, None] - 0.5

    def uniform(self, low: float, high: float) -> np.ndarray:
        """One number for each picture."""
        return self.rng.uniform(low, high, (self.count, 1, 1, 1)).astype(np.float32)

    def pick(self, *colours: str) -> np.ndarray:
        """One of these hexadecimal colours for each picture."""
        palette = np.array([list(bytes.fromhex(colour)) for colour in colours], np.float32) / 255
        return palette[self.rng.integers(len(colours), size=self.count), :, None, None]

    def noise(self, cells: int) -> np.ndarray:
        """A smooth field of about unit deviation that changes `cells` times along a side."""
        knots = np.arange(cells + 1, dtype=np.float32)
        spread = np.exp(-2 * (self.axis[:, None] * cells - knots) ** 2)
        spread /= np.linalg.norm(spread, axis=1, keepdims=True)
        return spread @ self.rng.standard_normal((self.count, 1, cells + 1, cells + 1), np.float32) @ spread.T

    def blur(self, field: np.ndarray, radius: float) -> np.ndarray:
        distances = abs(self.axis[:, None] - self.axis) / radius
        kernel = np.exp(-0.5 * distances.clip(max=6) ** 2)  # clipped, since denormal numbers are slow
        kernel /= kernel.sum(axis=1).max()
        return kernel @ field @ kernel

    def ramp(self) -> np.ndarray:
        """The signed distance from a line through the centre, at a random angle."""
        angle = self.uniform(0, 2 * np.pi)
        return self.x * np.cos(angle) + self.y * np.sin(angle)

    def band(self, distance: np.ndarray, width: float) -> np.ndarray:
        """1 where `distance` is within half of `width` from zero, with a soft edge."""
        return ((width / 2 - abs(distance)) * self.side + 0.5).clip(0, 1)


def over(ground: np.ndarray, paint: np.ndarray, cover: np.ndarray) -> np.ndarray:
    return ground + (paint - ground) * cover


def _print(canvas: Canvas, ink: np.ndarray) -> np.ndarray:
    """Posters: a letter over a disc and a stripe. One in four is light on dark."""
    pale = ("fbf6ea", "fde9d0", "e3f1ec", "e4ecf8", "f9e3e6", "f7f0c4", "eee7f5")
    bright = ("f6bd60", "f5a497", "8ecfc0", "a3c4f3", "cdb4db", "c5dc8b")
    deep = ("1d3557", "9d0208", "1b4332", "3c096c", "22223b", "7f3b08", "005f73")
    light, dark, reversed_out = canvas.pick(*pale), canvas.pick(*deep), canvas.uniform(0, 1) < 0.2
    page, strength = np.where(reversed_out, dark, light), np.where(reversed_out, 0.4, 0.85).astype(np.float32)
    disc = np.hypot(canvas.x - canvas.uniform(-0.45, 0.45), canvas.y - canvas.uniform(-0.45, 0.45))
    stripe = canvas.ramp() - canvas.uniform(0.1, 0.45)
    page = over(page, canvas.pick(*bright), strength * canvas.band(disc - canvas.uniform(0, 0.2), 0.26))
    page = over(page, canvas.pick(*bright), strength * canvas.band(stripe, 0.09))
    return over(page, np.where(reversed_out, light, dark), ink)


def _chalk(canvas: Canvas, ink: np.ndarray) -> np.ndarray:
    """Grainy strokes on a board that was badly wiped."""
    board = canvas.pick("24443a", "2d4f3f", "22302f", "2b3a46", "33383b")
    dust = 0.16 * canvas.noise(3).clip(0, 2) + 0.02 * canvas.noise(24)
    old_line = 0.3 * canvas.band(canvas.ramp() + 0.02 * canvas.noise(3) - canvas.uniform(0.2, 0.5), 0.02)
    stroke = (1.7 * canvas.blur(ink, 0.012)).clip(0, 1) * (0.82 + 0.2 * canvas.noise(26)).clip(0.2, 1)
    board = over(board, canvas.pick("c9d3cd"), dust + old_line)
    return over(board, canvas.pick("ffffff", "f4f1e8", "fff3a3", "ffc9dc", "bfe6ff"), stroke)


def _neon(canvas: Canvas, ink: np.ndarray) -> np.ndarray:
    """A glowing tube along the glyph's outline, on a brick wall at night."""
    tubes = ("ff2d95", "00e5ff", "7cff3f", "ffb000", "b14cff", "ff4533", "3d7bff")
    gas, courses = canvas.pick(*tubes), 7 * canvas.y + canvas.uniform(0, 1)
    joints = 3.5 * canvas.x + np.floor(courses) / 2 + canvas.uniform(0, 1)
    mortar = np.maximum(canvas.band((courses % 1) / 7, 0.04), canvas.band((joints % 1) / 3.5, 0.04))
    tube = np.exp(-(((canvas.blur(ink, 0.016) - 0.42) / 0.2) ** 2).clip(max=30))
    spill = canvas.pick(*tubes) * (canvas.ramp() * canvas.uniform(0.2, 0.9)).clip(min=0)
    wall = (canvas.pick("1a1026", "0e1428", "1f1018") + spill + gas * canvas.blur(tube, 0.13)) * (
        1 - mortar / 2
    )
    return wall + gas * (1.1 * canvas.blur(tube, 0.03) + 0.45 * tube) + 0.5 * tube


def _stamp(canvas: Canvas, ink: np.ndarray) -> np.ndarray:
    """A rubber stamp in a round frame, pressed unevenly on brown paper."""
    paper = canvas.pick("e8d5ae", "dcc096", "f0e4c8", "d4b483", "e6d8c3")
    paper = paper * (1 + 0.03 * canvas.noise(4) + 0.025 * canvas.noise(28))
    radius = np.hypot(canvas.x - canvas.uniform(-0.04, 0.04), canvas.y - canvas.uniform(-0.04, 0.04))
    frame = canvas.band(radius - canvas.uniform(0.41, 0.47), 0.03)
    pressure = (0.88 + 0.55 * canvas.ramp() + 0.12 * canvas.noise(5) + 0.14 * canvas.noise(22)).clip(0.1, 1)
    pad = canvas.pick("b3141c", "1f3a93", "5b2a86", "14643c", "2b2622")
    return over(paper, pad * paper, (1.5 * ink + frame).clip(0, 1) * pressure)


def _mosaic(canvas: Canvas, ink: np.ndarray) -> np.ndarray:
    """Warm tiles among blue ones, with dark grout."""
    tiles = 18
    tile = (canvas.axis * tiles).astype(int)
    centres = ((np.arange(tiles) + 0.5) * canvas.side / tiles).astype(int)
    cover = (2.4 * canvas.blur(ink, 0.015)[..., centres[:, None], centres] - 0.5).clip(0, 1)
    mix, glaze = canvas.rng.random((2, canvas.count, 1, tiles, tiles), np.float32)
    blues = ("14508c", "0f7c8a", "1f3f8f", "2a9d8f", "3a6ea5", "45358a")
    ground = over(canvas.pick(*blues), canvas.pick(*blues, "7fc8d8"), mix)
    figure = over(canvas.pick("ffd166", "fff1d0", "ff9f5a"), canvas.pick("f4a63a", "ffe8b0", "f2785c"), mix)
    laid = (over(ground, figure, cover) * (0.8 + 0.35 * glaze))[..., tile[:, None], tile]
    face = np.where(canvas.axis * tiles % 1 < 0.2, 0.6, 1).astype(np.float32)
    return laid * np.minimum(face[:, None], face) * (1.08 + 0.5 * canvas.ramp())


@dataclass(frozen=True)
class Look:
    paint: Callable[[Canvas, np.ndarray], np.ndarray]
    fonts: tuple[str, ...]  # a class uses those that have its glyph
    images: int = 40  # a class
    sizes: tuple[float, float] = (0.5, 0.7)  # the glyph's longer side
    turn: float = 18  # degrees, either way
    shift: float = 0.08


_REGULAR = ("DejaVuSans", "DejaVuSerif", "DejaVuSansMono", "STIXGeneral")
_BOLD = ("DejaVuSans-Bold", "DejaVuSerif-Bold", "DejaVuSansMono-Bold", "STIXGeneralBol")
LOOKS = {
    "print": Look(_print, (*_REGULAR, *_BOLD, "DejaVuSans-Oblique", "DejaVuSans-BoldOblique"), images=60),
    "chalk": Look(_chalk, _REGULAR),
    "neon": Look(_neon, ("DejaVuSans-Bold", "DejaVuSansMono-Bold")),
    "stamp": Look(_stamp, ("DejaVuSans-Bold", "DejaVuSans"), sizes=(0.52, 0.68), turn=25, shift=0.06),
    "mosaic": Look(_mosaic, _BOLD, sizes=(0.56, 0.74)),
}
