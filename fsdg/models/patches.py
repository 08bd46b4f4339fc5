"""The mean and covariance of a batch's 3×3 RGB patches, without building the patches.

Over every patch that touches an image, the sum of the products of two pixels depends only on their offset.
That is the image's autocorrelation. The patches that reach too far out, a thin frame, are taken away again.
"""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.grad import conv2d_weight

_ROW, _COLUMN, _COLOUR = torch.cartesian_prod(*[torch.arange(3)] * 3).T  # of a patch's 27 numbers


def patch_moments(images: Tensor, padding: int) -> tuple[Tensor, Tensor, int]:
    """The mean, covariance and number of the patches that a convolution with `padding` sees."""
    count = len(images) * (images.shape[2] + 2 * padding - 2) * (images.shape[3] + 2 * padding - 2)
    padded = F.pad(images.permute(0, 2, 3, 1), (0, 0, 2, 2, 2, 2))
    # Offsets of 0 to 2 rows and −2 to 2 columns. The others mirror these.
    by_offset = conv2d_weight(F.pad(images, (2, 2, 0, 2)), (3, 3, 3, 5), images)
    upper = by_offset[_COLOUR[:, None], _COLOUR, _ROW - _ROW[:, None], _COLUMN - _COLUMN[:, None] + 2]
    frame = _frame(padded, 2 - padding)
    products = upper.triu() + upper.triu(1).T - frame.T @ frame
    sums = padded.flatten(2).sum((0, 1)).view(-1, 3).sum(0)[_COLOUR] - frame.sum(0)
    mean = sums / count
    return mean, products / count - mean.outer(mean), count


def _frame(padded: Tensor, width: int) -> Tensor:
    """The patches within `width` of the edge of `padded` [B, rows, columns, 3]: [n, 27]."""
    patches = padded.unfold(1, 3, 1).unfold(2, 3, 1).movedim(3, 5)
    middle = patches[:, width:-width]
    sides = patches[:, :width], patches[:, -width:], middle[:, :, :width], middle[:, :, -width:]
    return torch.cat([side.flatten(0, 2) for side in sides]).flatten(1)
