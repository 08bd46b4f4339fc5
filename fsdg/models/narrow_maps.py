"""A convolution that keeps a CPU's bfloat16 units busy on maps of a few pixels.

The library fills its tiles (16 rows, with AMX) from one row of one map, and a ResNet ends on rows of 3 to 7
pixels. As a volume [rows, columns, images] under a kernel one image deep, the batch fills them instead.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

_TILE_ROWS = 16


def convolve(maps: Tensor, weight: Tensor, bias: Tensor | None, stride: int, padding: int) -> Tensor:
    """`F.conv2d`, in whichever arrangement is faster."""
    narrow = maps.shape[3] < stride * _TILE_ROWS // 2 and len(maps) >= _TILE_ROWS
    if narrow and maps.is_cpu and maps.dtype == torch.bfloat16:
        return convolve_as_volume(maps, weight, bias, stride, padding)
    return F.conv2d(maps, weight, bias, stride, padding)


def convolve_as_volume(
    maps: Tensor, weight: Tensor, bias: Tensor | None, stride: int, padding: int
) -> Tensor:
    volume = maps.movedim(0, 3)[None].contiguous(memory_format=torch.channels_last_3d)
    convolved = F.conv3d(volume, weight[..., None], bias, (stride, stride, 1), (padding, padding, 0))
    return convolved.squeeze(0).movedim(3, 0).contiguous(memory_format=torch.channels_last)
