"""Batches for a model: the test bed's plain transform, or its augmentation for a whole batch at once."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fsdg.data.cache import Part, margin, plain_side
from fsdg.data.imageset import ImageSet
from fsdg.hardware import Hardware, to_device

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's
LUMA = (0.299, 0.587, 0.114)
RATIOS = (3 / 4, 4 / 3)
CROP_TRIES = 10


class Draw(NamedTuple):
    """The random choices for B images."""

    corners: np.ndarray  # [B, 2]: the crop's left and top, as shares of the image's width and height
    spans: np.ndarray  # [B, 2]: its width and height, likewise
    flips: np.ndarray  # [B]
    factors: np.ndarray  # [B, 3]: brightness, contrast, colour


def batch(
    images: ImageSet,
    indices: np.ndarray,
    device: torch.device,
    dtype: torch.dtype,
    rng: np.random.Generator | None = None,
) -> Tensor:
    """Normalised images [B, 3, size, size], channels last. With `rng`, each is augmented by its own draw."""
    indices = np.asarray(indices, np.int64)
    size, side = images.image_size, plain_side(images.image_size)
    if rng is not None:
        pixels = augmented(images, indices, draw(images, indices, rng), device, dtype)
    elif all(part.resident is not None and part.side == side for part in images.parts):
        centre = slice(margin(side, size), margin(side, size) + size)
        groups = [
            (positions, _stored(part, rows, device)) for part, positions, rows in images.by_part(indices)
        ]
        pixels = _in_order(groups)[:, centre, centre]
    else:
        pixels = to_device(images.pixels(indices), device)
    return normalise(pixels, dtype)


def held(images: ImageSet, hardware: Hardware) -> ImageSet:
    """For images that are read again and again: on the GPU, under `cuda_tuning`."""
    if not hardware.tuned:
        return images
    return resident(images, hardware.device, torch.cuda.mem_get_info(hardware.device)[0])


def resident(images: ImageSet, device: torch.device, free_bytes: int) -> ImageSet:
    """With the pixels copied to `device`, if they take at most half of its free memory."""
    if sum(part.pixels.nbytes for part in images.parts) > free_bytes / 2:
        return images
    parts = (replace(part, resident=torch.tensor(part.pixels, device=device)) for part in images.parts)
    return replace(images, parts=tuple(parts))


def _stored(part: Part, rows: np.ndarray, device: torch.device) -> Tensor:
    if part.resident is None:
        return to_device(part.pixels[rows], device)
    return part.resident[to_device(rows, device)]


def _in_order(groups: list[tuple[np.ndarray, Tensor]]) -> Tensor:
    """One batch from groups of images, each with its positions in that batch."""
    positions, pixels = zip(*groups, strict=True)
    if len(groups) == 1:
        return pixels[0]
    return torch.cat(pixels)[to_device(np.concatenate(positions).argsort(), pixels[0].device)]


def draw(images: ImageSet, indices: np.ndarray, rng: np.random.Generator) -> Draw:
    """A random resized crop takes the first of ten tries that fits, or else the largest central crop."""
    count, records = len(indices), images.records[indices]
    aspects = (records["width"] / records["height"])[:, None]
    least = np.array(images.least_crops)[images.part_of[indices], None]
    areas = rng.uniform(least, 1, (count, CROP_TRIES))
    ratios = np.exp(rng.uniform(np.log(RATIOS[0]), np.log(RATIOS[1]), (count, CROP_TRIES)))
    tries = np.sqrt(np.stack([areas * ratios / aspects, areas / ratios * aspects], axis=-1))
    fits = (tries <= 1).all(axis=-1)
    found = fits.any(axis=1, keepdims=True)
    nearest = aspects.clip(*RATIOS)
    central = np.hstack([nearest / aspects, aspects / nearest]).clip(max=1)
    spans = np.where(found, tries[np.arange(count), fits.argmax(axis=1)], central)
    corners = np.where(found, rng.random((count, 2)), 0.5) * (1 - spans)
    flips = rng.random(count) < 0.5
    return Draw(corners, spans, flips, rng.uniform(1 - images.jitter, 1 + images.jitter, (count, 3)))


def augmented(
    images: ImageSet, indices: np.ndarray, choices: Draw, device: torch.device, dtype: torch.dtype
) -> Tensor:
    """Levels from 0 to 255 [B, size, size, 3] after the crop, the flip and the jitter in `choices`."""
    size = images.image_size
    groups = []
    for part, positions, rows in images.by_part(indices):
        extents = part.records["extent"][rows, None].astype(np.int64)
        starts = margin(part.side, extents) + choices.corners[positions] * extents
        lengths = choices.spans[positions] * extents
        stored = _stored(part, rows, device).to(dtype)
        flips = choices.flips[positions]
        across = _resampling(starts[:, 0], lengths[:, 0], flips, size, stored)
        down = _resampling(starts[:, 1], lengths[:, 1], np.zeros_like(flips), size, stored)
        # Each product consumes the leading axis and appends its result: (y, x, c) -> (x, c, y) -> (c, y, x).
        columns = stored.flatten(2).mT @ down
        planes = columns.view(len(rows), part.side, 3 * size).mT @ across
        planes = _jitter(
            planes.view(len(rows), 3, size * size), to_device(choices.factors[positions], device, dtype)
        )
        groups.append((positions, planes.mT.contiguous().unflatten(1, (size, size))))
    return _in_order(groups)


def _resampling(
    starts: np.ndarray, lengths: np.ndarray, flips: np.ndarray, size: int, stored: Tensor
) -> Tensor:
    """Matrices [B, side, size] that crop one axis and resize it with Pillow's antialiased bilinear filter."""
    steps, pixels = lengths[:, None] / size, np.arange(stored.shape[1]) + 0.5
    centres = starts[:, None] + steps * (np.arange(size) + 0.5)
    centres[flips] = centres[flips, ::-1]
    # Only the pixels that the crop touches may contribute.
    inside = abs(pixels - (starts + lengths / 2)[:, None]) < lengths[:, None] / 2 + 0.499
    reach = steps.clip(min=1)
    targets, sources = (
        to_device(places / reach, stored.device, torch.float32)
        for places in (centres, np.where(inside, pixels, np.inf))
    )
    # The triangle filter, upside down: dividing by the sum turns it back.
    weights = (sources[:, :, None] - targets[:, None, :]).abs_().clamp_(max=1).sub_(1)
    return weights.div_(weights.sum(dim=1, keepdim=True)).to(stored.dtype)


def _jitter(planes: Tensor, factors: Tensor) -> Tensor:
    """Pillow's three enhancers on [B, 3, pixels]: each moves the image away from a blander one, and clips."""
    brightness, contrast, colour = factors.T[:, :, None, None]
    luma = to_device(LUMA, planes.device, planes.dtype).expand(len(planes), 1, 3)
    planes.mul_(brightness).clamp_(max=255)
    mean_grey = luma @ planes.mean(dim=2, keepdim=True)
    planes.mul_(contrast).add_((1 - contrast) * mean_grey).clamp_(0, 255)
    faded = ((1 - colour) * luma) @ planes
    return planes.mul_(colour).add_(faded).clamp_(0, 255)


def normalise(
    pixels: Tensor, dtype: torch.dtype, means: tuple[float, ...] = MEAN, stds: tuple[float, ...] = STD
) -> Tensor:
    """Levels from 0 to 255 [B, height, width, 3] → a model's input [B, 3, height, width]."""
    # The constants span a whole row of pixels: broadcasting over three channels would not vectorise.
    exact = torch.promote_types(dtype, torch.float32)
    mean, std = (to_device(v * pixels.shape[2], pixels.device, exact) for v in (means, stds))
    rows = pixels.flatten(2).to(exact)
    torch.addcmul(-mean / std, rows, 1 / (255 * std), out=rows)
    return rows.to(dtype).view(pixels.shape).permute(0, 3, 1, 2)
