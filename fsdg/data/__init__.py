"""From image files to labelled, memory-mapped pixels. Only `fsdg.data.augment` needs torch."""

from fsdg.data.catalog import check, register, test_split
from fsdg.data.census import survey
from fsdg.data.dataset import DataSet, MissingData
from fsdg.data.decode import open_image
from fsdg.data.folders import class_folders, image_files, split_by_index
from fsdg.data.imageset import ImageSet
from fsdg.data.loading import load

__all__ = [
    "DataSet",
    "ImageSet",
    "MissingData",
    "check",
    "class_folders",
    "image_files",
    "load",
    "open_image",
    "register",
    "split_by_index",
    "survey",
    "test_split",
]
