"""Finding images in folders, and the test bed's rule that splits classes.

Paths are strings here: a `Path` for each of 60,000 files would take longer than all the rest of a load.
"""

import os
import unicodedata
from pathlib import Path
from typing import TypeVar

from fsdg.data.decode import SUFFIXES

T = TypeVar("T")
Classes = dict[str, list[str]]  # class name -> its files
Splits = dict[str, Classes]
SPLITS = ("base", "val", "novel")


def entries(folder: str | Path) -> list[os.DirEntry[str]]:
    """What a folder holds, without the litter of systems and editors, in the same order everywhere."""
    with os.scandir(folder) as scan:
        kept = [entry for entry in scan if not entry.name.startswith((".", "__MACOSX"))]
    return sorted(kept, key=composed_name)


def composed_name(entry: os.DirEntry[str]) -> str:
    """macOS may store "é" as two characters where other systems store one."""
    return unicodedata.normalize("NFC", entry.name)


def image_files(folder: str | Path) -> list[str]:
    """Every image in a folder and below it."""
    files = []
    for entry in entries(folder):
        if entry.is_dir():
            files += image_files(entry.path)
        elif entry.name.lower().endswith(SUFFIXES):
            files.append(entry.path)
    return files


def class_folders(folder: str | Path) -> Classes:
    """One class for each subfolder that holds an image, in sorted order."""
    found = {composed_name(entry): image_files(entry.path) for entry in entries(folder) if entry.is_dir()}
    return {name: files for name, files in found.items() if files}


def split_by_index(classes: dict[str, T]) -> dict[str, dict[str, T]]:
    """Chen et al.'s rule: of every four classes in order, base takes two, val one and novel one."""
    items = list(classes.items())
    return {"base": dict(items[::2]), "val": dict(items[1::4]), "novel": dict(items[3::4])}
