"""FUM's Table 14: each method's size, arithmetic and time for one episode, measured here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from fsdg.hardware import Hardware, keep_freed_memory
from fsdg.report.tables import Entries, row_name
from fsdg.runs.building import build_model
from fsdg.runs.cells import Cell
from fsdg.runs.config import RunConfig
from fsdg.runs.timing import seconds_each

_BASE_CLASSES = 64  # miniImageNet's, for the baselines' training classifier


@dataclass(frozen=True)
class Expense:
    parameters: int
    encoder_macs: int
    head_macs: int
    seconds: float


def count_macs(work: Callable[[], object]) -> int:
    """The multiply-accumulates of the convolutions and matrix products that `work` executes."""

    def in_place(_: Any, left: torch.Size, right: torch.Size, *args: Any, **options: Any) -> int:
        return 2 * left.numel() * right[-1]

    # The counter knows neither products that add in place, nor oneDNN's LSTM.
    unknown = dict.fromkeys((torch.ops.aten.addmm_, torch.ops.aten.baddbmm_), in_place)
    without_onednn = torch.backends.mkldnn.flags(enabled=False, allow_tf32=None)
    with without_onednn, FlopCounterMode(display=False, custom_mapping=unknown) as counter:
        work()
    return counter.get_total_flops() // 2


@torch.no_grad()
def measure(config: RunConfig, hardware: Hardware) -> Expense:
    """Predicting one episode of the run's shape, from pixels. None of it depends on what they show."""
    model = build_model(config, _BASE_CLASSES, hardware).eval()
    shape = (config.ways * (config.shots + config.queries), 3, config.image_size, config.image_size)
    images = torch.rand(shape, generator=torch.Generator().manual_seed(0)).to(hardware.device)
    images = images.contiguous(memory_format=torch.channels_last)
    labels = torch.arange(config.ways, device=hardware.device).repeat_interleave(config.shots)[None]
    encoder = count_macs(lambda: model.encoder.maps(images))
    total = count_macs(lambda: model(images[None], labels, config.ways))
    pixels = images.to(hardware.dtype)[None]
    with keep_freed_memory(), hardware.autocast():
        seconds = seconds_each(lambda size: [model(pixels, labels, config.ways) for _ in range(size)], 3)
    return Expense(sum(each.numel() for each in model.parameters()), encoder, total - encoder, seconds)


def expense_entries(cells: Sequence[Cell], hardware: Hardware) -> tuple[Entries, str]:
    """The table's other columns, always at the paper's image size, and the note on what they count."""
    entries: Entries = {}
    headings = [("MAC", "billions"), ("Parameters", "count"), ("Time", "seconds")]
    for cell in cells:
        ours, name = measure(cell.in_paper.config, hardware), row_name(cell.row)
        macs = (ours.encoder_macs + ours.head_macs) / 1e9
        lines = {"ours": [f"{macs:.3f}", f"{ours.parameters:,}", f"{ours.seconds:.2f}"]}
        if not cell.row.leak_free:
            their_macs, parameters, seconds = cell.experiment.expense[cell.row.label]
            lines["published"] = [f"{their_macs:.3f}", f"{parameters:,}", f"{seconds:.2f}"]
            lines["difference"] = [f"{macs - their_macs:+.3f}", f"{ours.parameters - parameters:+,}", ""]
        entries |= {(name, line): dict(zip(headings, values, strict=True)) for line, values in lines.items()}
    machine = hardware.describe()
    return entries, (
        "Our MAC and time are for predicting one episode of 85 images at 84 px, measured just now "
        f"({machine['name']}, {hardware.precision}, threads: {machine['threads']}). MAC counts the "
        "convolutions and matrix products that our code executes: for FUM only the positions that the last "
        "step depends on, and for the baselines the fitting of the linear head too. The baselines' "
        f"parameters include their classifier of {_BASE_CLASSES} training classes."
    )
