"""The labelled images as features, with their copies found."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from fsdg.classify.encoder import Encoder, readable
from fsdg.classify.inputs import BadInput, Source, name_of
from fsdg.data.cache import pixel_digest
from fsdg.models.adapting import Weights
from fsdg.progress import progress

_THUMBNAIL = (16, 16)
NEAR_COPY = 0.2  # the most that two thumbnails differ by, as a share of their contrast


@dataclass(frozen=True)
class Support:
    """Each different image once, in an order that depends on the pixels alone."""

    places: np.ndarray  # in the user's list
    labels: np.ndarray
    features: Tensor
    originals: np.ndarray  # for a resized or recompressed copy, the row of its first version; else its own
    all_alike: bool  # each class is one picture, near enough: as from a fixed camera
    statistics: Weights


def embed_support(
    encoder: Encoder, images: Sequence[Source], labels: np.ndarray, classes: np.ndarray
) -> Support:
    def summary(image: Image.Image) -> tuple[int, np.ndarray]:
        return pixel_digest(image), np.asarray(image.resize(_THUMBNAIL, Image.Resampling.BILINEAR))

    # A first pass reads every file, so that a bad one is named before the slow work.
    first: dict[int, int] = {}
    thumbnails: list[np.ndarray] = []
    with progress(desc="Reading", total=len(images), unit="image") as bar:
        for chunk in encoder.chunks(images, summary):
            for place, (digest, thumbnail) in enumerate(readable(chunk), len(thumbnails)):
                twin = first.setdefault(digest, place)
                if labels[twin] != labels[place]:
                    one, other = (
                        f"{name_of(images[each], each)} ({classes[labels[each]]})" for each in (twin, place)
                    )
                    raise BadInput(f"The same image is in two classes: {one} and {other}. Remove one.")
                thumbnails.append(thumbnail)
            bar.update(len(chunk))
    places = np.array([first[digest] for digest in sorted(first)])
    distinct = [images[place] for place in places.tolist()]
    features, statistics = [], None
    with progress(desc="Embedding", total=len(places), unit="image") as bar:
        for pixels in map(readable, encoder.chunks(distinct, encoder.prepare)):
            statistics = encoder.statistics(pixels) if statistics is None else statistics
            features.append(encoder.features(pixels, statistics, bar.update))
    originals = _originals(np.stack(thumbnails)[places], labels[places])
    all_alike = len(np.unique(originals)) == len(classes) < len(places)
    if all_alike:  # their small differences are then all that there is to test on
        originals = np.arange(len(places))
    return Support(places, labels[places], torch.cat(features), originals, all_alike, statistics or {})


def _originals(thumbnails: np.ndarray, labels: np.ndarray) -> np.ndarray:
    originals = np.arange(len(labels))
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        levels = thumbnails[rows].astype(np.float32)
        contrasts = np.linalg.norm(
            (levels - levels.mean((1, 2), keepdims=True)).reshape(len(rows), -1), axis=1
        )
        flat = levels.reshape(len(rows), -1)
        for later in range(1, len(rows)):
            near = np.linalg.norm(flat[:later] - flat[later], axis=1) < NEAR_COPY * contrasts[later]
            if near.any():  # it may join two groups that were apart
                groups = originals[rows[: later + 1]][np.append(near, True)]
                originals[np.isin(originals, groups)] = groups.min()
    return originals
