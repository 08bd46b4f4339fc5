"""Images decoded once, into files that are mapped into memory.

A cache file is raw bytes: uint8 [images, side, side, 3], then one `RECORD` an image. Its name is a digest
of all that it was made from, so a file that has the right name and length, and is no older than its images,
is the right one.
"""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from PIL import Image

from fsdg.data.decode import open_image
from fsdg.errors import FsdgError
from fsdg.files import NoRoom, digest, locked, replacing
from fsdg.progress import progress

FORMAT = 2
# The original's digest and size, and the side of the centred square that it fills in the cache.
RECORD = np.dtype([("digest", "<u8"), ("width", "<u4"), ("height", "<u4"), ("extent", "<u4")])
IMAGES_IN_FLIGHT = 256

type Stored = tuple[bytes, tuple[int, int, int, int]]  # an image's pixels and its record


@dataclass(frozen=True, eq=False)
class Part:
    """One cache file."""

    pixels: np.ndarray
    records: np.ndarray
    resident: Any = None  # the pixels as a tensor, where a device holds them

    @property
    def side(self) -> int:
        return self.pixels.shape[1]


def plain_side(image_size: int) -> int:
    """The square that the test bed resizes to, before it crops the centre."""
    return int(1.15 * image_size)


def margin(side: int, inner: Any) -> Any:
    """Where a centred square starts. Halves round to even, as in torchvision's centre crop."""
    return np.rint((side - inner) / 2).astype(np.int64)


def short_digest(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:8], "little")


def cached(
    slot: str, recipe: Any, side: int, count: int, produce: Callable[[], Iterable[Stored]], changed: float = 0
) -> Part:
    """The `count` images that `produce` yields. A `slot` keeps only the cache of its latest `recipe`.

    One from before the time `changed` is made again.
    """
    home = Path(os.environ.get("FSDG_CACHE") or platformdirs.user_cache_dir("fsdg")).expanduser()
    folder = home / "images" / f"{slot}-{side}"
    path = folder / f"{digest([FORMAT, recipe])}.u8"
    pixel_bytes = count * side * side * 3
    try:
        with locked(folder):
            found = path.stat() if path.exists() else None
            if (
                not found
                or found.st_size != pixel_bytes + count * RECORD.itemsize
                or found.st_mtime < changed
            ):
                for superseded in folder.glob("*.u8"):
                    with suppress(PermissionError):  # Windows keeps a file that a process has mapped
                        superseded.unlink()
                _write(path, progress(produce(), desc=f"Caching {slot}", total=count, unit="image"), count)
                if path.stat().st_mtime < changed:  # the images' disk has a clock that is ahead
                    os.utime(path, (changed + 2,) * 2)
            return Part(
                np.asarray(np.memmap(path, np.uint8, "r", shape=(count, side, side, 3))),
                np.fromfile(path, RECORD, offset=pixel_bytes),
            )
    except (OSError, NoRoom) as error:
        reason = error.__cause__ or error
        raise FsdgError(
            f"Cannot keep {pixel_bytes / 1e6:,.0f} MB of decoded images in {home} ({reason}). "
            "Make room there, or set FSDG_CACHE to another folder."
        ) from error


def _write(path: Path, images: Iterable[Stored], count: int) -> None:
    # Plain writes: through a memory map, a full disk would kill the process instead of raising.
    records = np.empty(count, RECORD)
    with replacing(path) as partial, partial.open("wb") as file:
        for row, (pixels, record) in zip(range(count), images, strict=True):
            file.write(pixels)
            records[row] = record
        file.write(records.tobytes())


def cached_files(slot: str, files: Sequence[str], side: int) -> Part:
    try:
        stats = [(stat.st_size, stat.st_mtime_ns, stat.st_ctime) for stat in map(os.stat, files)]
    except OSError as error:
        raise FsdgError(
            f"Cannot find the image {error.filename} ({error.strerror}). Restore it from the original."
        ) from error
    stamps = np.array([stat[:2] for stat in stats])
    recipe = short_digest(os.fsencode("\0".join(files)) + stamps.tobytes())
    # Copying and unpacking can give a new image the size and mtime of the old one, but not its ctime.
    changed = max((stat[2] for stat in stats), default=0)
    return cached(slot, recipe, side, len(files), lambda: _decode_all(files, side), changed)


def _decode_all(files: Sequence[str], side: int) -> Iterator[Stored]:
    # Threads suffice, since Pillow and hashlib release the interpreter's lock.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for start in range(0, len(files), IMAGES_IN_FLIGHT):
            yield from pool.map(lambda file: _decode(file, side), files[start : start + IMAGES_IN_FLIGHT])


def _decode(file: str, side: int) -> Stored:
    image = open_image(file)
    square, extent = squared(image, side)
    width, height = image.info["original_size"]
    return square.tobytes(), (pixel_digest(image), width, height, extent)


def squared(image: Image.Image, side: int) -> tuple[Image.Image, int]:
    """The image as the cache holds it, and the side of the centred square that it fills."""
    if image.width == image.height and plain_side(image.width) == side:  # the centre crop returns it as it is
        square = Image.new("RGB", (side, side))
        square.paste(image, (int(margin(side, image.width)),) * 2)
        return square, image.width
    return image.resize((side, side), Image.Resampling.BILINEAR), side


def pixel_digest(image: Image.Image) -> int:
    return short_digest(str(image.size).encode() + image.tobytes())
