"""From features to calibrated probabilities.

The head sees one mean a class, so that a class does not win by having more images, and so that its cost does
not grow with them.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.special import log_softmax, softmax
from torch import Tensor

from fsdg.classify.encoder import Encoder
from fsdg.classify.support import Support
from fsdg.errors import FsdgError
from fsdg.hardware import keep_freed_memory, to_device
from fsdg.models import class_means, nearest_centroid

FOLDS = 10
CENTROID_SHARPNESS = 8  # a class's own mean leads the other classes by this many logits, before calibration
_PROBES, _STAND_INS = 16, 5
_LOG_FACTORS = np.linspace(-4, 4, 161)
_PRIOR_WIDTH = 0.7  # of the logarithm of the calibrating factor


@dataclass(frozen=True)
class Prototypes:
    means: Tensor  # [classes, ...]
    offsets: np.ndarray  # [classes]
    scale: float = 1.0

    def logits(self, encoder: Encoder, queries: Tensor) -> np.ndarray:
        return self.scale * (_scores(encoder, self.means[None], queries)[0] + self.offsets)

    def probabilities(self, encoder: Encoder, queries: Tensor) -> np.ndarray:
        return softmax(self.logits(encoder, queries), axis=1)


def fit_prototypes(encoder: Encoder, support: Support) -> tuple[Prototypes, np.ndarray, np.ndarray]:
    """Also the rows of `support` that could be held out, and their probabilities [rows, classes] then."""
    whole = _prototypes(encoder, support.features, support.labels)
    scale = 1.0  # a trained head's scores are logits already
    if encoder.head is nearest_centroid:
        distances = -_scores(encoder, whole.means[None], whole.means[:_PROBES])[0]
        scale = CENTROID_SHARPNESS / max(distances.sum() / (distances.size - len(distances)), 1e-12)
    folds = assign_folds(support.labels, support.originals)
    tested = (folds >= 0) & (support.originals == np.arange(len(folds)))
    logits = np.zeros((len(folds), len(whole.means)))
    for fold in range(folds.max() + 1):
        kept, held = folds != fold, tested & (folds == fold)
        rest = _prototypes(encoder, support.features[kept], support.labels[kept])
        logits[held] = rest.logits(encoder, support.features[held])
    scale *= _calibration(scale * logits[tested], support.labels[tested])
    return replace(whole, scale=scale), np.flatnonzero(tested), softmax(scale * logits[tested], axis=1)


def assign_folds(labels: np.ndarray, originals: np.ndarray) -> np.ndarray:
    """A class deals its images to the folds in turn, each with its copies. A lone image gets −1: no fold."""
    folds = np.full(len(labels), -1)
    for label in np.unique(labels):
        different, turns = np.unique(originals[labels == label], return_inverse=True)
        if len(different) > 1:
            folds[labels == label] = turns % FOLDS
    return folds


def _prototypes(encoder: Encoder, features: Tensor, labels: np.ndarray) -> Prototypes:
    """A mean of n images is noisy, and that lowers its scores by about penalty / n. The offsets undo this.

    We measure the penalty by letting single images stand in for their class's mean. For nearest centroids
    it is the variance within a class.
    """
    counts = np.bincount(labels)
    means = class_means(features[None], to_device(labels, features.device)[None], len(counts))[0]
    if counts.min() == counts.max():
        return Prototypes(means, np.zeros(len(counts)))
    turns = np.arange(min(int(counts.max()), _STAND_INS))[:, None]
    stand_ins = labels.argsort(kind="stable")[counts.cumsum() - counts + turns % counts]
    episodes = torch.cat([means[None], features[to_device(stand_ins, features.device)]])
    scores = _scores(encoder, episodes, means[:_PROBES])
    counted = ((turns < counts) & (counts > 1))[:, None] & (np.eye(*scores.shape[1:]) == 0)
    penalty = ((scores[0] - scores[1:]) * counted).sum() / ((1 - 1 / counts) * counted).sum()
    return Prototypes(means, max(penalty, 0) / counts)


@torch.no_grad()
def _scores(encoder: Encoder, means: Tensor, queries: Tensor) -> np.ndarray:
    """Class means [E, N, ...] and queries [Q, ...] → [E, Q, N]."""
    episodes, ways = means.shape[:2]
    labels = torch.arange(ways, device=queries.device).repeat(episodes, 1)
    parts = queries.split(max(1, encoder.pairs_at_once // (episodes * ways)))
    means, scores, start = means.to(queries.device), np.empty((episodes, len(queries), ways)), 0
    with keep_freed_memory():
        for part in parts:
            each = part.expand(episodes, *part.shape).contiguous()
            scores[:, start : start + len(part)] = encoder.head(means, labels, each, ways).cpu().numpy()
            start += len(part)
    if not np.isfinite(scores).all():
        raise FsdgError(f"The model {encoder.name} gave scores that are not numbers. Choose another.")
    return scores


def _calibration(logits: np.ndarray, labels: np.ndarray) -> float:
    """The likeliest factor on held-out logits. A prior around 1 keeps it finite when all are right."""
    rows = np.arange(len(labels))
    likelihoods = [
        log_softmax(factor * logits, axis=1)[rows, labels].sum() for factor in np.exp(_LOG_FACTORS)
    ]
    return float(np.exp(_LOG_FACTORS[np.argmax(likelihoods - (_LOG_FACTORS / _PRIOR_WIDTH) ** 2 / 2)]))
