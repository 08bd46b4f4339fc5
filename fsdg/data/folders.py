"""Finding images in folders, and the test bed's rule that splits classes.

Paths are strings here: a `Path` for each of 60,000 files would take longer than all the rest of a load.
"""

import os
import unicodedata
from pathlib import Path

from fsdg.data.decode import SUFFIXES

type Classes = dict[str, list[str]]  # class name -> its files
type Splits = dict[str, Classes]
SPLITS = ("base", "val", "novel")
_LITTER = (".", "__MACOSX", "Thumbs.db", "desktop.ini", "$RECYCLE.BIN", "@eaDir")


def entries(folder: str | Path) -> list[os.DirEntry[str]]:
    """What a folder holds, without the litter of systems and editors, in the same order everywhere."""
    with os.scandir(folder) as scan:
        kept = [entry for entry in scan if not entry.name.startswith(_LITTER)]
    return sorted(kept, key=lambda entry: (composed_name(entry), entry.name))


def composed_name(entry: os.DirEntry[str]) -> str:
    """macOS may store "é" as two characters where other systems store one."""
    return unicodedata.normalize("NFC", entry.name)


def is_image(file: str) -> bool:
    return file.lower().endswith(SUFFIXES)


def files_below(folder: str | Path, above: tuple[Path, ...] = ()) -> list[str]:
    """Every file in a folder and below it. A link back to it, or to a folder `above` it, is not followed."""
    real = Path(folder).resolve()
    if any(each.is_relative_to(real) for each in above):
        return []
    files = []
    for entry in entries(folder):
        files += files_below(entry.path, (*above, real)) if _is_folder(entry) else [entry.path]
    return files


def _is_folder(entry: os.DirEntry[str]) -> bool:
    # An entry's own test raises for a link that leads to itself.
    return Path(entry).is_dir() if entry.is_symlink() else entry.is_dir()


def image_files(folder: str | Path) -> list[str]:
    """Every image in a folder and below it."""
    return list(filter(is_image, files_below(folder)))


def subfolders(folder: str | Path) -> Classes:
    """Every file below each subfolder, in sorted order. Two spellings of one name are one subfolder."""
    found: Classes = {}
    for entry in filter(_is_folder, entries(folder)):
        found.setdefault(composed_name(entry), []).extend(files_below(entry.path, (Path(folder).resolve(),)))
    return found


def class_folders(folder: str | Path) -> Classes:
    """One class for each subfolder that holds an image, in sorted order."""
    found = {name: list(filter(is_image, files)) for name, files in subfolders(folder).items()}
    return {name: files for name, files in found.items() if files}


def split_by_index[T](classes: dict[str, T]) -> dict[str, dict[str, T]]:
    """Chen et al.'s rule: of every four classes in order, base takes two, val one and novel one."""
    items = list(classes.items())
    return {"base": dict(items[::2]), "val": dict(items[1::4]), "novel": dict(items[3::4])}
