"""Readers of the public layouts. Each maps a data set's folder to its splits, classes and files."""

import os
import re
from pathlib import Path
from typing import Any

from fsdg.data.folders import SPLITS, Classes, Splits, class_folders, entries, image_files, split_by_index
from fsdg.errors import FsdgError

MINI_SPLITS = {"base": "train", "val": "val", "novel": "test"}
PLACES_IMAGES = 200
PLANTAE_SPECIES, PLANTAE_IMAGES = 200, 600

# Of every 23 classes in DomainNet's own numbering, the 12th is val, and the 6th and 18th are novel.
# They are spelt out so that a class that one domain lacks cannot shift the others.
DOMAINNET_VAL = """
    axe blueberry campfire couch elephant frying_pan hot_air_balloon lightning mushroom penguin
    remote_control skull stitches The_Mona_Lisa washing_machine
""".split()  # noqa: SIM905
DOMAINNET_NOVEL = """
    animal_migration baseball_bat bench brain cake castle cloud cruise_ship drill fan floor_lamp grapes
    helmet hurricane laptop mailbox motorbike octopus parrot pineapple rabbit sailboat sheep snorkel
    squirrel submarine telephone toothbrush t-shirt wine_bottle
""".split()  # noqa: SIM905


def tree(folder: Path) -> Splits:
    return split_by_index(class_folders(folder))


def mini(folder: Path) -> Splits:
    if (folder / "train").is_dir():
        return {split: class_folders(folder / name) for split, name in MINI_SPLITS.items()}
    return {split: _mini_list(folder, name) for split, name in MINI_SPLITS.items()}


def _mini_list(folder: Path, name: str) -> Classes:
    images = f"{folder / 'images'}{os.sep}"
    classes: Classes = {}
    path = folder / f"{name}.csv"
    # ImageNet's names hold no separator or quote, so this reads the list however a spreadsheet saved it.
    lines = [re.split(r"[,;\t]", line) for line in path.read_text(encoding="utf-8-sig").splitlines()]
    rows = [[cell.strip('" ') for cell in line] for line in lines]
    header = [cell.lower() for cell in next(filter(any, rows), [])]
    if not {"filename", "label"} <= set(header):
        raise FsdgError(f"{path} must start with the header filename,label. Restore it from the original.")
    for number, row in [each for each in enumerate(rows, start=1) if any(each[1])][1:]:
        cells = dict(zip(header, row, strict=False))
        if not (cells.get("filename") and cells.get("label")):
            raise FsdgError(f"Line {number} of {path} lacks a filename or a label. Complete or remove it.")
        classes.setdefault(cells["label"], []).append(images + cells["filename"])
    return {synset: sorted(classes[synset]) for synset in sorted(classes)}


def cub(folder: Path) -> Splits:
    return tree(folder / "images")


def dogs(folder: Path) -> Splits:
    return tree(folder / "Images")


def cars(folder: Path) -> Splits:
    names = _matlab(folder / "devkit" / "cars_meta.mat", "class_names")
    annotations = _matlab(folder / "devkit" / "cars_train_annos.mat", "annotations")
    images = f"{folder / 'cars_train'}{os.sep}"
    classes: Classes = {str(name): [] for name in names}
    for file, label in zip(annotations["fname"], annotations["class"], strict=True):
        classes[names[label - 1]].append(images + file)
    return split_by_index(classes)


def flowers(folder: Path) -> Splits:
    labels = _matlab(folder / "imagelabels.mat", "labels").tolist()
    images = f"{folder / 'jpg'}{os.sep}"
    classes: Classes = {}
    for number, label in enumerate(labels, start=1):
        classes.setdefault(f"flower {label:03}", []).append(f"{images}image_{number:05}.jpg")
    return split_by_index(dict(sorted(classes.items())))


def _matlab(path: Path, variable: str) -> Any:
    from scipy.io import loadmat

    return loadmat(str(path), squeeze_me=True)[variable]


def places(folder: Path) -> Splits:
    """Scenes lie under their initial, and some have kinds: `a/airfield`, `a/arena/hockey`."""
    classes: Classes = {}
    for initial in filter(os.DirEntry.is_dir, entries(folder / "data_256")):
        for scene in filter(os.DirEntry.is_dir, entries(initial.path)):
            kinds = {f"{scene.name}/{kind}": files for kind, files in class_folders(scene.path).items()}
            for name, files in (kinds or {scene.name: image_files(scene.path)}).items():
                classes[name] = files[:PLACES_IMAGES]
    return split_by_index(classes)


def plantae(folder: Path) -> Splits:
    species = class_folders(folder / "train_val2018" / "Plantae")
    largest = sorted(species, key=lambda name: len(species[name]))[-PLANTAE_SPECIES:]
    return split_by_index({f"plant species {name}": species[name][:PLANTAE_IMAGES] for name in largest})


def domainnet(folder: Path) -> Splits:
    splits: Splits = {split: {} for split in SPLITS}
    for name, files in class_folders(folder).items():
        splits["val" if name in DOMAINNET_VAL else "novel" if name in DOMAINNET_NOVEL else "base"][name] = (
            files
        )
    return splits
