"""Embed each image once, then score many episodes at once."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from fsdg.data import ImageSet
from fsdg.data.augment import batch
from fsdg.errors import FsdgError, unknown
from fsdg.hardware import Hardware, keep_freed_memory, to_device
from fsdg.models import Method, linear_head, nearest_centroid, propagate_labels
from fsdg.progress import progress
from fsdg.samplers import Episodes

type Head = Callable[[Tensor, Tensor, Tensor, int], Tensor]
HEADS = ("own", "centroid", "linear", "propagation")
_PIXELS_AT_ONCE = 128 * 84 * 84


def require_head(name: str) -> None:
    if name not in HEADS:
        raise unknown("head", name, HEADS)


def choose_head(model: Method, name: str) -> Head:
    """The method's own head, another on the same features, or its own followed by label propagation."""

    def propagated(support: Tensor, labels: Tensor, queries: Tensor, ways: int) -> Tensor:
        return propagate_labels(queries, model.head(support, labels, queries, ways))

    require_head(name)
    return dict(zip(HEADS, (model.head, nearest_centroid, linear_head, propagated), strict=True))[name]


@torch.no_grad()
def embed(model: Method, images: ImageSet, rows: np.ndarray, hardware: Hardware) -> Tensor:
    """The features of `rows`, under the plain transform, with the model in evaluation mode."""
    model.eval()
    size = max(1, hardware.batch_factor * _PIXELS_AT_ONCE // images.image_size**2)
    features = torch.empty(0)
    with keep_freed_memory(), progress(desc=f"Embedding {images.name}", total=len(rows), unit="image") as bar:
        for start in range(0, len(rows), size):
            pixels = batch(images, rows[start : start + size], hardware.device, hardware.dtype)
            with hardware.autocast():
                part = model.embed(pixels)
            if start == 0:
                features = part.new_empty(len(rows), *part.shape[1:])
            features[start : start + size] = part
            bar.update(len(part))
    return features


@torch.no_grad()
def count_correct(
    predict: Callable[[Episodes], Tensor], episodes: Episodes, pairs_at_once: int, hardware: Hardware
) -> np.ndarray:
    """How many queries of each episode `predict` gets right."""
    size = max(1, pairs_at_once // (episodes.queries.shape[1] * episodes.ways))
    # Filled in place: small results kept between large tensors would fragment the heap without bound.
    correct = torch.empty(len(episodes), dtype=torch.int64, device=hardware.device)
    with keep_freed_memory(), progress(desc="Scoring", total=len(episodes), unit="episode") as bar:
        for start in range(0, len(episodes), size):
            part = episodes[start : start + size]
            with hardware.autocast():
                scores = predict(part)
            hits = scores.argmax(-1) == to_device(part.query_labels, scores.device)
            correct[start : start + size] = torch.where(scores.isnan().any(), -1, hits.sum(1))
            bar.update(len(part))
    counts = correct.cpu().numpy()
    if (counts < 0).any():
        raise FsdgError(
            "The model gave scores that are not numbers. Retrain it with a lower `learning_rate`."
        )
    return counts


def score_features(
    model: Method, features: Tensor, episodes: Episodes, hardware: Hardware, head: str = "own"
) -> np.ndarray:
    """The correct queries of each episode, whose rows index `features`."""
    scorer = choose_head(model.eval(), head)

    def predict(part: Episodes) -> Tensor:
        support, labels, queries = (
            to_device(array, features.device) for array in (part.support, part.support_labels, part.queries)
        )
        return scorer(features[support], labels, features[queries], part.ways)

    # A borrowed head needs memory only for the features that it gathers.
    borrowed = head in ("centroid", "linear")
    pairs = 20_000_000 // features[0].numel() if borrowed else model.pairs_at_once
    return count_correct(predict, episodes, hardware.batch_factor * pairs, hardware)


def evaluate(
    model: Method, images: ImageSet, episodes: Episodes, hardware: Hardware, head: str = "own"
) -> np.ndarray:
    """The correct queries of each episode of `images`."""
    if model.reads_query_labels and head == "own":
        episodes = episodes.sorted_by_class()
    if model.adapts_encoder and head == "own":

        def predict(part: Episodes) -> Tensor:
            pixels = batch(images, part.rows.ravel(), hardware.device, hardware.dtype)
            labels = to_device(part.support_labels, hardware.device)
            return model(pixels.unflatten(0, part.rows.shape), labels, part.ways)

        model.eval()
        return count_correct(predict, episodes, 0, hardware)
    used = np.zeros(len(images), bool)
    used[episodes.support] = used[episodes.queries] = True
    place = used.cumsum() - 1
    renumbered = replace(episodes, support=place[episodes.support], queries=place[episodes.queries])
    return score_features(
        model, embed(model, images, np.flatnonzero(used), hardware), renumbered, hardware, head
    )
