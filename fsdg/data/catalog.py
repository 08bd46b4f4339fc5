"""The data sets by name: the built-in ones, the papers', those that a user registers, and plain folders."""

from dataclasses import replace
from pathlib import Path

from fsdg.data import layouts
from fsdg.data.alphabets import ALPHABETS
from fsdg.data.dataset import DataSet, Source
from fsdg.errors import FsdgError, unknown

BUILT_IN = (*ALPHABETS, "digits")


def _domainnet(name: str, place: str, sha256: str) -> DataSet:
    url = f"http://csr.bu.edu/ftp/visda/2019/multi-source/{place}{name}.zip"
    return DataSet(
        name,
        f"domainnet/{name}",
        layouts.domainnet,
        "novel",
        paper_classes=345,
        sources=(Source(f"{name}.zip", sha256, url),),
        archive_folder=name,
        least_images=21,  # a 5-shot training episode's. Painting has about ten T-shirts
    )


def _pacs(style: str) -> DataSet:
    advice = "PACS (Li et al., 2017) is in neither paper, and fsdg has no download for it."
    return DataSet(f"pacs/{style}", f"pacs/{style}", advice=advice, cached_as="folder")


_DOGS = DataSet(
    "dogs",
    "stanford_dogs",
    layouts.dogs,
    holds=(("Images/",),),
    paper_classes=120,
    paper_images=20_580,
    sources=(
        Source(
            "images.tar",
            "a443fc2f9a851aa1a7b8e4fa4af94b8459fce2c9f5a2f4dd4669cf9673a4ec58",
            "http://vision.stanford.edu/aditya86/ImageNetDogs/images.tar",
        ),
    ),
    cached_as="dogs",
)
_DOGS_IN_MINI = (
    *("n02089867", "n02091244", "n02091831", "n02099601", "n02101006", "n02105505", "n02108089"),
    *("n02108551", "n02108915", "n02110063", "n02111277", "n02113712", "n02116738"),
)
_OXFORD = "https://www.robots.ox.ac.uk/~vgg/data/flowers/102"
_DATA_SETS = (
    DataSet(
        "mini",
        "mini-imagenet",
        layouts.mini,
        "novel",
        holds=(("images/", "train.csv", "val.csv", "test.csv"), ("train/", "val/", "test/")),
        paper_classes=100,
        paper_images=60_000,
        advice="miniImageNet has no public archive: take the images of Ravi and Larochelle's lists from "
        "ImageNet, or write the 84 px edition (https://zenodo.org/record/7978538) out as image files. "
        "That edition is a set of pickles, which can run code, so fsdg does not open them.",
    ),
    DataSet(
        "cub",
        "CUB_200_2011",
        layouts.cub,
        "novel",
        holds=(("images/",),),
        paper_classes=200,
        paper_images=11_788,
        sources=(
            Source(
                "CUB_200_2011.tgz",
                "0c685df5597a8b24909f6a7c9db6d11e008733779a671760afef78feb49bf081",
                "https://data.caltech.edu/records/65de6-vp158/files/CUB_200_2011.tgz?download=1",
            ),
        ),
        archive_folder="CUB_200_2011",
    ),
    DataSet(
        "cars",
        "stanford_cars",
        layouts.cars,
        holds=(("cars_train/", "devkit/cars_meta.mat", "devkit/cars_train_annos.mat"),),
        paper_classes=196,
        paper_images=8_144,
        sources=(
            Source("cars_train.tgz", "512b227b30e2f0a8aab9e09485786ab4479582073a144998da74d64b801fd288"),
            Source("car_devkit.tgz", "b97deb463af7d58b6bfaa18b2a4de9829f0f79e8ce663dfa9261bf7810e9accd"),
        ),
        advice="The host of Stanford Cars is gone: find a copy of cars_train.tgz and car_devkit.tgz.",
    ),
    replace(_DOGS, shared_with_mini=_DOGS_IN_MINI),
    replace(_DOGS, name="dogs-120", keeps_shared_classes=True),
    DataSet(
        "flowers",
        "flowers-102",
        layouts.flowers,
        holds=(("jpg/", "imagelabels.mat"),),
        paper_classes=102,
        paper_images=8_189,
        sources=(
            Source(
                "102flowers.tgz",
                "2d01ecc807db462958cfe3d92f57a8c252b4abd240eb955770201e45f783b246",
                f"{_OXFORD}/102flowers.tgz",
            ),
            Source(
                "imagelabels.mat",
                "4903e94206bac23bf772aadf06451916df56b58fc483a62db32a97b82656651d",
                f"{_OXFORD}/imagelabels.mat",
            ),
        ),
    ),
    DataSet(
        "places",
        "places365",
        layouts.places,
        "novel",
        holds=(("data_256/",),),
        paper_classes=365,
        paper_images=73_000,
        sources=(
            Source(
                "train_256_places365standard.tar",
                "0ade5d7d38c682aa0203014a2b99ad3bf608bf1de0f151dc0d80efba54660a0a",
                "http://data.csail.mit.edu/places/places365/train_256_places365standard.tar",
            ),
        ),
        advice="The download is 26 GB.",
    ),
    DataSet(
        "plantae",
        "inaturalist-2018",
        layouts.plantae,
        "novel",
        holds=(("train_val2018/Plantae/",),),
        paper_classes=200,
        advice="The benchmark's own archive is gone: fetch iNaturalist 2018's training and validation images "
        "(train_val2018.tar.gz) and unpack the Plantae folder from it.",
    ),
    _domainnet("real", "", "d7fe010b430c5b510f85d657d38c4a1924822695fabea4fef57bd00dba251d63"),
    _domainnet(
        "painting", "groundtruth/", "fa47e6d405503ea0286cabd767f176bd30e988b63ddd7b9db16cf030c9770015"
    ),
    _domainnet("infograph", "", "891e14f476317e97b6f06d6498c11d0a5b8d0c8b57210765ed9beb072da611fa"),
    _domainnet("clipart", "groundtruth/", "f8f248a3e8bbc9868c523ae24e6601b4c2ad102afc60c0efeb4f3255df22354d"),
    *map(_pacs, ("photo", "art_painting", "cartoon", "sketch")),
)
CATALOG = {data_set.name: data_set for data_set in _DATA_SETS}


def register(data_set: DataSet) -> None:
    """Make a data set known by its name. Registering a name again replaces it, so a cell can be rerun."""
    if data_set.name in (*BUILT_IN, *(published.name for published in _DATA_SETS)):
        raise FsdgError(f"The name {data_set.name!r} belongs to one of fsdg's data sets. Choose another.")
    CATALOG[data_set.name] = data_set


def find(name: str, root: Path | None) -> tuple[DataSet, Path]:
    """The description and the folder of a data set that is not built in."""
    if name in CATALOG:
        return CATALOG[name], CATALOG[name].locate(root)
    path = Path(name).expanduser()
    if path.is_absolute() or name.replace("\\", "/").split("/")[0] in (".", ".."):
        folder = path
    else:
        folder = Path(root or "").expanduser() / path
        if len(path.parts) < 2 and not (name and root and folder.is_dir()):
            error = unknown("data set", name, [*BUILT_IN, *CATALOG])
            raise FsdgError(f"{error} Or give the path of a tree of class folders.")
        if root is None:
            raise FsdgError(
                f"The folder {name!r} is relative to the data root: give data_root (--data-root), "
                f"or write './{name}' for the working directory."
            )
    if not folder.is_dir():
        raise FsdgError(f"There is no folder {folder}. Give the path of a tree with one folder a class.")
    folder = folder.resolve()
    return DataSet(name, str(folder), cached_as="folder"), folder


def check(name: str, root: Path | None) -> None:
    """Raise if `name` is unknown or is not on disk. Reads no image."""
    if name not in BUILT_IN:
        find(name, root)


def test_split(name: str) -> str:
    """The classes that a data set is scored on when it is an unseen target."""
    if name in CATALOG:
        return CATALOG[name].test_split
    return "novel" if name in ALPHABETS else "all"
