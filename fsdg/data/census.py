"""What is on disk, against what the papers used."""

from pathlib import Path
from statistics import median_low
from typing import Any

from fsdg.data.catalog import CATALOG
from fsdg.data.dataset import DataSet
from fsdg.data.decode import open_image
from fsdg.data.folders import Splits
from fsdg.errors import FsdgError

FULL_SIZE = 200  # the shorter side from which photos count as originals; Places365 has the smallest, 256
SAMPLE = 9


def _files(splits: Splits) -> list[str]:
    return [file for classes in splits.values() for files in classes.values() for file in files]


def typical_size(splits: Splits) -> tuple[int, int]:
    """The median width and height of a few evenly spaced images."""
    files = _files(splits)
    sample = files[:: max(1, len(files) // SAMPLE)][:SAMPLE]
    widths, heights = zip(*(open_image(file, 1).info["original_size"] for file in sample), strict=True)
    return median_low(widths), median_low(heights)


def differences(data_set: DataSet, splits: Splits, size: tuple[int, int]) -> str:
    """How the whole copy differs from the papers'. Empty if it does not, or if they have no such data set."""
    if data_set.paper_classes is None:
        return ""
    classes, images = sum(map(len, splits.values())), len(_files(splits))
    notes = []
    if classes != data_set.paper_classes:
        notes.append(f"{classes} classes, not {data_set.paper_classes}")
    if data_set.paper_images not in (None, images):
        notes.append(f"{images:,} images, not {data_set.paper_images:,}")
    if min(size) < FULL_SIZE:
        notes.append(f"{size[0]}×{size[1]} px, not full size")
    if data_set.shared_with_mini:
        notes.append(f"without the {len(data_set.shared_with_mini)} classes shared with miniImageNet")
    return "; ".join(notes)


def survey(root: Path | None) -> list[dict[str, Any]]:
    """One row for each data set of the catalog: what was found, or else the `problem` and its mend."""
    rows = []
    for data_set in CATALOG.values():
        row = {
            "name": data_set.name,
            "found": False,
            "classes": None,
            "paper_classes": data_set.paper_classes,
            "images": None,
            "paper_images": data_set.paper_images,
            "resolution": "",
            "differences": "",
            "problem": "",
        }
        try:
            splits = data_set.listing(data_set.locate(root))
            size = typical_size(splits)
        except FsdgError as error:
            row["problem"] = str(error)
        else:
            row |= {
                "found": True,
                "classes": sum(map(len, splits.values())),
                "images": len(_files(splits)),
                "resolution": f"{size[0]}×{size[1]}",
                "differences": differences(data_set, splits, size),
            }
        rows.append(row)
    return rows
