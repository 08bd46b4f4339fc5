"""What the classifier needs of a model, and the features of a stream of images."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from fsdg.classify.inputs import Source, decoded
from fsdg.data.augment import MEAN, STD, normalise
from fsdg.data.decode import UnreadableImage
from fsdg.errors import FsdgError
from fsdg.evaluation.scoring import Head
from fsdg.hardware import Hardware, keep_freed_memory, to_device
from fsdg.models import nearest_centroid
from fsdg.models.adapting import Weights

_PIXELS_A_BATCH = 2**18  # on a CPU; an accelerator takes 16 times as many
_PIXELS_A_CHUNK = 2**23
_MOST_DECODERS = 8  # each may hold a whole photo


class Encoder:
    """A model with its own preprocessing. Subclasses write `prepare` and `embed`."""

    head: Head = staticmethod(nearest_centroid)
    head_name = "nearest centroids"
    pairs_at_once = 1_000_000
    means: tuple[float, ...] = MEAN
    stds: tuple[float, ...] = STD

    def __init__(self, name: str, identity: str, size: int, hardware: Hardware) -> None:
        self.name, self.identity, self.size, self.hardware = name, identity, size, hardware
        self.batch = int(np.clip(_PIXELS_A_BATCH // size**2, 1, 32))
        self.batch *= 1 if hardware.device.type == "cpu" else 16

    def prepare(self, image: Image.Image) -> np.ndarray:
        """An RGB image → uint8 [size, size, 3]."""
        raise NotImplementedError

    def embed(self, images: Tensor, statistics: Weights) -> Tensor:
        raise NotImplementedError

    def statistics(self, support: Sequence[np.ndarray]) -> Weights:
        """What `embed` has to know of the support images, apart from their labels."""
        return {}

    def inputs(self, pixels: Sequence[np.ndarray]) -> Tensor:
        stack = to_device(np.stack(pixels), self.hardware.device)
        return normalise(stack, self.hardware.dtype, self.means, self.stds)

    @torch.no_grad()
    def features(
        self, pixels: Sequence[np.ndarray], statistics: Weights, advance: Callable[[int], object]
    ) -> Tensor:
        """Of prepared images, in float32. `advance` hears of each batch."""
        parts = []
        with keep_freed_memory(), self.hardware.autocast():
            for start in range(0, len(pixels), self.batch):
                part = pixels[start : start + self.batch]
                # A kernel's rounding depends on the batch's size, and an image's features must not.
                full = [*part, *[part[0]] * (self.batch - len(part))]
                parts.append(
                    self.embed(self.inputs(full), statistics)[: len(part)].to(torch.float32, copy=True)
                )
                advance(len(part))
        features = torch.cat(parts)
        if not features.isfinite().all():
            raise FsdgError(f"The model {self.name} gave features that are not numbers. Choose another.")
        return features

    def chunks[T](
        self, images: Sequence[Source], keep: Callable[[Image.Image], T]
    ) -> Iterator[list[T | UnreadableImage]]:
        """What `keep` makes of each image, or else why it cannot be read: a few megabytes at a time."""

        def read(place: int) -> T | UnreadableImage:
            try:
                return keep(decoded(images[place], place))
            except UnreadableImage as error:
                error.__cause__ = error.__context__ = None  # their frames hold the decoder's buffers
                return error.with_traceback(None)

        size = self.batch * max(1, min(1024, _PIXELS_A_CHUNK // self.size**2) // self.batch)
        # A PIL image reads its file on first use, which two threads must not do at once.
        shared = any(isinstance(image, Image.Image) for image in images)
        with ThreadPoolExecutor(1 if shared else min(torch.get_num_threads(), _MOST_DECODERS)) as pool:
            for start in range(0, len(images), size):
                yield list(pool.map(read, range(start, min(start + size, len(images)))))


def readable[T](chunk: Sequence[T | UnreadableImage]) -> list[T]:
    """Raises for the first image that is not."""
    for each in chunk:
        if isinstance(each, UnreadableImage):
            raise each
    return [each for each in chunk if not isinstance(each, UnreadableImage)]
