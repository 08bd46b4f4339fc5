import json
import subprocess
import sys

import numpy as np
import pytest
from scipy.io import savemat

from fsdg import data
from fsdg.data import layouts
from fsdg.errors import FsdgError

MINI = {"train": ["n01532829", "n01558993"], "val": ["n01855672"], "test": ["n01930112"]}


def classes(name, root):
    return [data.load(name, split, 8, root).classes for split in ("base", "val", "novel")]


@pytest.fixture
def mini(root, photo):
    """The flat layout, with lists as a spreadsheet program saves them."""
    folder = root / "mini-imagenet"
    for split, synsets in MINI.items():
        rows = [(f"{synset}{number:08}.jpg", synset) for synset in reversed(synsets) for number in (2, 1)]
        for file, _ in rows:
            photo(folder / "images" / file)
        lines = ["\ufefffilename,label", *map(",".join, rows), "", ""]
        (folder / f"{split}.csv").write_bytes("\r\n".join(lines).encode())
    return folder


def as_folders(mini, root):
    for split, synsets in MINI.items():
        for synset in synsets:
            (root / mini.name / split / synset).mkdir(parents=True)
            for file in (mini / "images").glob(f"{synset}*"):
                (root / mini.name / split / synset / file.name).write_bytes(file.read_bytes())


def test_both_layouts_of_mini_agree(mini, root, tmp_path):
    as_folders(mini, tmp_path)
    assert classes("mini", root) == classes("mini", tmp_path) == [tuple(names) for names in MINI.values()]
    assert data.load("mini", "all", 8, root).fingerprint == data.load("mini", "all", 8, tmp_path).fingerprint


def test_a_mini_that_is_split_by_image_is_refused(mini, tmp_path, photo):
    as_folders(mini, tmp_path)
    photo(tmp_path / mini.name / "test" / "n01532829" / "9.jpg")
    with pytest.raises(FsdgError, match="'n01532829' is in 2 splits"):
        data.load("mini", "novel", 8, tmp_path)


def test_a_listed_image_that_is_absent_is_named(mini, root):
    (mini / "images" / "n0193011200000002.jpg").unlink()
    with pytest.raises(FsdgError, match=r"n0193011200000002\.jpg"):
        data.load("mini", "novel", 8, root)


def test_a_damaged_list_is_one_error(mini, root):
    (mini / "val.csv").write_bytes(b"\xff\xd8 not text")
    with pytest.raises(FsdgError, match="Cannot read the layout of 'mini'"):
        data.load("mini", "base", 8, root)


def test_cub_follows_the_index_rule(root, tree):
    names = tuple(f"{number:03}.Bird_{letter}" for number, letter in enumerate("hgfedcba", 1))
    tree(root / "CUB_200_2011" / "images", names)
    assert classes("cub", root) == [names[::2], (names[1], names[5]), (names[3], names[7])]
    census = data.load("cub", "novel", 8, root).census()
    assert json.loads(json.dumps(census)) == {
        "name": "cub",
        "split": "novel",
        "classes": 2,
        "images": 4,
        "resolution": "20×16",
        "left_out": {},
        "crop_scale": None,
        "differences": "8 classes, not 200; 16 images, not 11,788; 20×16 px, not full size",
    }


def test_cars_keep_the_devkit_order(root, photo):
    folder, labels = root / "stanford_cars", [4, 1, 2, 3, 4]
    names = ["AM General", "Acura", "smart", "Volvo"]
    files = [photo(folder / "cars_train" / f"{number:05}.jpg", (8, 8)) for number in range(1, 6)]
    rows = [(9, label, file.name) for label, file in zip(labels, files, strict=True)]
    (folder / "devkit").mkdir()
    savemat(folder / "devkit" / "cars_meta.mat", {"class_names": np.array(names, object)})
    annotations = np.array(rows, [("bbox_x1", "O"), ("class", "O"), ("fname", "O")])
    savemat(folder / "devkit" / "cars_train_annos.mat", {"annotations": annotations})
    assert classes("cars", root) == [("AM General", "smart"), ("Acura",), ("Volvo",)]
    expected = [data.open_image(files[0]), data.open_image(files[4])]
    np.testing.assert_array_equal(data.load("cars", "novel", 8, root).pixels([0, 1]), expected)


def test_flowers_are_numbered_from_one(root, photo):
    folder = root / "flowers-102"
    files = [photo(folder / "jpg" / f"image_{number:05}.jpg", (8, 8)) for number in range(1, 5)]
    savemat(folder / "imagelabels.mat", {"labels": np.array([[77, 102, 9, 1]], np.uint8)})
    assert classes("flowers", root) == [("flower 001", "flower 077"), ("flower 009",), ("flower 102",)]
    assert (data.load("flowers", "novel", 8, root).pixels([0]) == data.open_image(files[1])).all()


def test_dogs_are_split_before_the_classes_of_mini_are_dropped(root, tree, cache):
    names = ("n02085620-Chihuahua", "n02088094-Afghan", "n02089867-Walker", "n02090379-redbone")
    tree(root / "stanford_dogs" / "Images", names)
    assert classes("dogs-120", root) == [names[::2], names[1:2], names[3:]]
    assert classes("dogs", root) == [names[:1], names[1:2], names[3:]]
    census = data.load("dogs", "all", 8, root).census()
    assert census["left_out"] == {"in a class of miniImageNet": {"classes": 1, "images": 2}}
    assert len(list(cache.rglob("*.u8"))) == 3


def test_places_has_nested_scenes_and_takes_the_first_images(root, tree, monkeypatch):
    monkeypatch.setattr(layouts, "PLACES_IMAGES", 2)
    tree(root / "places365" / "data_256", ["a/airfield", "a/arena/hockey", "a/arena/rodeo", "b/bar"], 3)
    assert classes("places", root) == [("airfield", "arena/rodeo"), ("arena/hockey",), ("bar",)]
    assert len(data.load("places", "all", 8, root)) == 8


def test_plantae_takes_the_largest_species_in_ascending_size(root, tree, monkeypatch):
    monkeypatch.setattr(layouts, "PLANTAE_SPECIES", 4)
    monkeypatch.setattr(layouts, "PLANTAE_IMAGES", 4)
    for species, count in {"5221": 5, "5222": 1, "5223": 3, "5224": 2, "5225": 4}.items():
        tree(root / "inaturalist-2018" / "train_val2018" / "Plantae", [species], count)
    plants = data.load("plantae", "all", 8, root)
    assert plants.classes == tuple(f"plant species {number}" for number in (5224, 5225, 5223, 5221))
    assert list(map(len, plants.members)) == [2, 4, 3, 4]


def test_domainnet_leaves_out_small_classes_and_those_of_mini(root, tree):
    tree(root / "domainnet" / "painting", ["brain", "snorkel"], images=21)
    tree(root / "domainnet" / "painting", ["t-shirt"], images=10)
    novel = data.load("painting", "novel", 8, root)
    seen = data.load(str(tree(root / "seen", ["n04251144"])), "all", 8)
    assert (novel.classes, novel.without([seen]).classes) == (("brain", "snorkel"), ("brain",))


def test_an_empty_folder_is_a_missing_data_set(root):
    (root / "domainnet" / "real").mkdir(parents=True)
    with pytest.raises(data.MissingData, match="lacks its class folders"):
        data.check("real", root)


def test_domainnet_splits_alike_when_a_domain_lacks_a_class(root, tree):
    assert (len(set(layouts.DOMAINNET_VAL)), len({*layouts.DOMAINNET_VAL, *layouts.DOMAINNET_NOVEL})) == (
        15,
        45,
    )
    tree(root / "domainnet" / "clipart", ["airplane", "angel", "animal_migration", "axe"], images=21)
    tree(root / "domainnet" / "painting", ["angel", "animal_migration", "axe"], images=21)
    assert classes("clipart", root)[1:] == classes("painting", root)[1:] == [("axe",), ("animal_migration",)]


def test_a_tree_is_found_from_any_working_directory(root, tree, monkeypatch):
    absolute = tree(root / "mine" / "leaves")
    tree(root / "elsewhere" / "mine" / "leaves", "wxyz")
    monkeypatch.chdir(root / "elsewhere")
    assert classes("mine/leaves", root) == classes(absolute, None) == [("a", "c"), ("b",), ("d",)]
    assert data.load("./mine/leaves", "novel", 8, root).classes == ("z",)
    with pytest.raises(FsdgError, match="relative to the data root"):
        data.check("mine/leaves", None)


def test_errors_name_the_thing_and_the_mend(root, tree):
    (root / "stanford_cars" / "cars_train").mkdir(parents=True)
    two = tree(root / "two", "ab")
    for call, kind, message in [
        (lambda: data.check("cubb", root), FsdgError, "Did you mean 'cub'"),
        (lambda: data.check("pacs/none", root), FsdgError, "There is no folder"),
        (lambda: data.check("cub", None), data.MissingData, "needs a data root"),
        (
            lambda: data.check("cub", root),
            data.MissingData,
            r"prepare\('cub'.*CUB_200_2011 must hold images/",
        ),
        (lambda: data.check("cars", root), data.MissingData, r"lacks devkit/cars_meta\.mat.*car_devkit\.tgz"),
        (lambda: data.load("stanford_cars", "all", 8, root), FsdgError, "no class with an image"),
        (lambda: data.load(two, "novel", 8), FsdgError, "no novel class"),
        (lambda: data.load(two, "test", 8), FsdgError, "Unknown split"),
        (lambda: data.load(two, "all", 0), FsdgError, "image size"),
    ]:
        with pytest.raises(FsdgError, match=message) as caught:
            call()
        assert caught.type is kind


def test_test_splits():
    novel = ["mini", "cub", "places", "plantae", "real", "painting", "infograph", "clipart", "print", "neon"]
    whole = ["cars", "dogs", "dogs-120", "flowers", "digits", "mine/leaves"]
    assert [name for name in novel + whole if data.test_split(name) == "novel"] == novel
    assert {data.test_split(name) for name in whole} == {"all"}


def test_registering_and_surveying(root, tree, catalog):
    def read(folder):
        return {"base": data.class_folders(folder / "train"), "novel": data.class_folders(folder / "test")}

    tree(root / "leaves" / "train", ["oak", "elm"], 1, (300, 200))
    tree(root / "leaves" / "test", ["ash"], 1, (300, 200))
    data.register(data.DataSet("leaves", "leaves", read, "novel", paper_classes=3, paper_images=3))
    assert data.load("leaves", data.test_split("leaves"), 8, root).classes == ("ash",)
    rows = {row["name"]: row for row in data.survey(root)}
    found = {"found": True, "classes": 3, "images": 3, "resolution": "300×200", "differences": ""}
    assert found.items() <= rows["leaves"].items()
    assert not rows["cub"]["found"] and "CUB_200_2011.tgz" in rows["cub"]["problem"]
    with pytest.raises(FsdgError, match="Choose another"):
        data.register(data.DataSet("cub", "birds"))


def test_a_warm_load_imports_no_heavy_library():
    data.load("digits", "val", 8)
    code = "import sys, fsdg.data; fsdg.data.load('digits', 'val', 8); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"torch", "scipy", "sklearn", "matplotlib"} & set(modules.split())
