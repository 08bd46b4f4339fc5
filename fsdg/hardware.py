"""Where and in what precision the arithmetic runs."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch

from fsdg.errors import FsdgError, unknown

PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16}


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: str
    tuned: bool = False  # on CUDA, whether to keep the images on the device and replay steps as graphs

    @classmethod
    def choose(cls, device: str = "auto", precision: str = "auto", cuda_tuning: bool = False) -> "Hardware":
        """The accelerator if there is one; bfloat16 on a CPU that has instructions for it."""
        accelerator = torch.accelerator.current_accelerator(check_available=True)
        present = ["cpu", *([accelerator.type] if accelerator else [])]
        if device == "auto":
            device = present[-1]
        if device.partition(":")[0] not in present:
            raise FsdgError(
                f"This machine has no device {device!r}. Choose from: auto, {', '.join(present)}."
            )
        if precision == "auto":
            abilities = torch.cpu.get_capabilities()
            native = device == "cpu" and (abilities.get("avx512_bf16") or abilities.get("amx_bf16"))
            precision = "bfloat16" if native else "float32"
        if precision not in PRECISIONS:
            raise unknown("precision", precision, ["auto", *PRECISIONS])
        return cls(torch.device(device), precision, cuda_tuning and device.startswith("cuda"))

    @property
    def dtype(self) -> torch.dtype:
        return PRECISIONS[self.precision]

    @property
    def batch_factor(self) -> int:
        """Scoring's batches are sized for a CPU's cache. A GPU needs larger ones to be kept busy."""
        return 8 if self.tuned else 1

    def autocast(self) -> torch.autocast:
        """Products run in this precision, while the weights and their updates stay in float32."""
        enabled = self.precision != "float32"
        return torch.autocast(self.device.type, torch.bfloat16, enabled=enabled, cache_enabled=False)

    def private_randomness(self) -> AbstractContextManager[None]:
        """Seeding torch inside this block leaves the caller's random streams as they were."""
        if self.device.type == "cpu":
            return torch.random.fork_rng(devices=[])
        return torch.random.fork_rng(devices=[self.device], device_type=self.device.type)

    def describe(self) -> dict[str, Any]:
        on_gpu = self.device.type == "cuda"
        name = torch.cuda.get_device_name(self.device) if on_gpu else torch.cpu.get_capabilities()["cpu_name"]
        return {"device": self.device.type, "name": name, "threads": torch.get_num_threads()}


def to_device(values: Any, device: torch.device, dtype: torch.dtype | None = None) -> torch.Tensor:
    """An array or a tensor on `device`, without waiting for the work that CUDA has queued."""
    tensor = torch.as_tensor(values, dtype=dtype)
    if device.type == "cuda" and tensor.is_cpu:
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


@contextmanager
def full_precision(*tensors: torch.Tensor) -> Iterator[list[torch.Tensor]]:
    """Leave autocast, and yield `tensors` in at least float32: for distances, losses and solvers."""
    with torch.autocast(tensors[0].device.type, enabled=False):
        yield [tensor.to(torch.promote_types(tensor.dtype, torch.float32)) for tensor in tensors]


_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
_holders: list[None] = []


@cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL("libc.so.6") if platform.libc_ver()[0] == "glibc" else None


@contextmanager
def keep_freed_memory() -> Iterator[None]:
    """Make glibc reuse freed blocks, and give them back at the end.

    It otherwise maps each large tensor afresh, and the page faults cost more than the arithmetic.
    """
    glibc = _glibc()
    if glibc and not _holders:
        glibc.mallopt(_M_MMAP_MAX, 0)
        glibc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
    _holders.append(None)
    try:
        yield
    finally:
        _holders.pop()
        if glibc and not _holders:
            # glibc's default, and the ceiling of the threshold that it adapts by itself.
            glibc.mallopt(_M_MMAP_MAX, 65536)
            glibc.mallopt(_M_TRIM_THRESHOLD, 64 * 2**20)
            glibc.malloc_trim(0)
