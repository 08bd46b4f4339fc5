"""Images and labels in the forms that Python's users have them."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from PIL import Image

from fsdg.data.decode import convert_image, open_image
from fsdg.errors import FsdgError

type Source = str | Image.Image | np.ndarray


class BadInput(FsdgError, ValueError):
    """scikit-learn's users expect a `ValueError`."""


def listed_images(images: Any) -> list[Source]:
    """From a list, a column of a table, or a stack of arrays. Nothing is decoded yet."""
    if isinstance(images, pd.DataFrame | torch.Tensor):
        images = _array(images)
    one_array = (
        isinstance(images, np.ndarray) and images.ndim == 3 and (images.shape[2] <= 4 or len(images) == 3)
    )
    if one_array or isinstance(images, str | bytes | os.PathLike) or not isinstance(images, Iterable):
        raise BadInput(
            "Give a list of images: [image] for one, and `fsdg.data.image_files(folder)` for a folder."
        )
    if isinstance(images, np.ndarray) and images.shape[1:] == (1,):
        images = images[:, 0]
    return [_source(image, place) for place, image in enumerate(images)]


def _source(image: Any, place: int) -> Source:
    if isinstance(image, str | os.PathLike):
        return str(Path(image).expanduser()) if str(image).startswith(("~/", "~\\")) else os.fsdecode(image)
    if isinstance(image, np.ndarray | torch.Tensor):
        return _array(image)
    if isinstance(image, Image.Image):
        return image
    raise BadInput(f"Image #{place} is a {type(image).__name__}. Give a path, a PIL image or an array.")


def _array(values: np.ndarray | pd.DataFrame | torch.Tensor) -> np.ndarray:
    return values.numpy(force=True) if isinstance(values, torch.Tensor) else np.asarray(values)


def name_of(image: Source, place: int) -> str:
    """Its path, or else its place in the list, counted from 0."""
    return image if isinstance(image, str) else f"#{place}"


def decoded(image: Source, place: int) -> Image.Image:
    return open_image(image) if isinstance(image, str) else convert_image(image, name_of(image, place))


def numbered_labels(labels: Any, images: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each image's index among them."""
    values = np.asarray(labels)
    if values.shape not in ((images,), (images, 1)):
        raise BadInput(f"There are {images} images, and labels of shape {values.shape}. Give one for each.")
    # NumPy would turn a NaN among strings into the class "nan".
    if (missing := pd.isna(np.asarray(labels, object))).any():
        raise BadInput(f"Image #{missing.argmax()} has no label. Give it one, or leave it out.")
    try:
        classes, numbers = np.unique(values.ravel(), return_inverse=True)
    except TypeError as error:
        raise BadInput(f"The labels cannot be sorted ({error}). Give labels of one type.") from error
    if len(classes) < 2:
        raise BadInput(f"The labels name {len(classes)} class. Give images of two classes or more.")
    return classes, numbers
