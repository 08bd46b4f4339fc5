"""The one decoder: an image file, as people have them, to upright 8-bit RGB."""

import os
from functools import cache

import numpy as np
from PIL import Image, ImageOps

from fsdg.errors import FsdgError

SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"),
    *(".ppm", ".pgm", ".heic", ".heif", ".avif"),
)
MAX_PIXELS = 80_000_000


def open_image(path: str | os.PathLike[str], min_side: int = 512) -> Image.Image:
    """Decode a file. `info["original_size"]` of the result is the upright size of the whole picture.

    A large JPEG is decoded at a half, a quarter or an eighth of its size, which is several times
    faster, as long as both sides keep `min_side` pixels.
    """
    formats = _formats()
    try:
        with Image.open(path, formats=formats) as image:
            short, long = sorted(image.size)
            if short * long > MAX_PIXELS:
                raise Image.DecompressionBombError
            image.draft(None, (min_side, min_side))
            ImageOps.exif_transpose(image, in_place=True)
            rgb = _to_rgb(image)
    except Image.DecompressionBombError:
        raise FsdgError(
            f"The image {path} has more than {MAX_PIXELS // 10**6} megapixels. Shrink it or remove it."
        ) from None
    except Exception as error:  # Pillow's plug-ins report a damaged file with many different types
        raise FsdgError(f"Cannot read the image {path} ({error}). Replace it or remove it.") from error
    rgb.info = {"original_size": (long, short) if rgb.width >= rgb.height else (short, long)}
    return rgb


@cache
def _formats() -> tuple[str, ...]:
    """Named one by one, since Pillow would hand a disguised PostScript file to an interpreter."""
    from pillow_heif import register_heif_opener

    register_heif_opener()
    return ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "HEIF", "AVIF")


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # `convert` would clip these to 255 instead of scaling them
        white = 1 if image.mode == "F" else 65535
        grey = np.asarray(image, np.float32).clip(0, white) * (255 / white)
        image = Image.fromarray(grey.round().astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
