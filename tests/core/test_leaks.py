"""What training and model selection read, seen where every pixel leaves the cache."""

import shutil

import pytest

from fsdg import FsdgError, data
from fsdg.data import ImageSet
from tests.core.trees import write_tree

SMALL = {"image_size": 16, "queries": 2, "test_queries": 2, "backbone": "conv4", "episodes": 40}
SMALL_BATCH = {"batch_classes": 2, "batch_images": 2}


@pytest.fixture
def read(monkeypatch):
    """The digests of the images whose pixels are read."""
    found, by_part = set(), ImageSet.by_part

    def spy(self, indices):
        found.update(self.records["digest"][indices].tolist())
        return by_part(self, indices)

    monkeypatch.setattr(ImageSet, "by_part", spy)
    return found


def digests(name, split, size=32, only=None):
    images = data.load(name, split, size)
    rows = slice(None) if only is None else images.members[images.classes.index(only)]
    return set(images.records["digest"][rows].tolist())


@pytest.mark.parametrize(
    ("protocol", "method", "options", "others"),
    [
        ("fum", "FUM", {}, []),
        ("fum", "Baseline", {}, []),
        ("fum", "ProtoNet", {"pretrain": "Baseline"}, []),
        ("dsl", "single", SMALL_BATCH, []),
        ("dsl", "DSL", SMALL_BATCH, ["neon", "stamp", "mosaic"]),
        ("dsl", "domain-mix", SMALL_BATCH | {"steps": 8}, ["neon", "stamp", "mosaic"]),
        ("dsl", "ProtoNet", {"multi_domain": True, "steps": 12}, ["neon", "stamp", "mosaic"]),
    ],
)
def test_a_run_reads_base_classes_and_the_sources_validation_classes_alone(
    smoke, read, protocol, method, options, others
):
    study = smoke(protocol, backbone="conv4")
    run = study.train(method, **options)
    allowed = [digests("print", "val"), *(digests(name, "base") for name in ("print", *others))]
    assert read <= set().union(*allowed)
    assert all(read & part for part in allowed)
    read.clear()
    study.score(run)
    assert read and read <= digests("chalk", "novel")


def test_validation_images_never_change_the_weights(smoke, tmp_path):
    source = write_tree(tmp_path / "a")
    study = smoke(source=source, epoch=4, **SMALL)
    before = study.train("ProtoNet")
    write_tree(tmp_path / "b")
    shutil.rmtree(tmp_path / "a/a01")
    (tmp_path / "b/b01").rename(tmp_path / "a/a01")
    after = study.train("ProtoNet")
    assert after.name != before.name and after.record["weights"] == before.record["weights"]


def test_planted_classes_and_images_stay_out_of_the_test(smoke, tmp_path, read):
    source, target = write_tree(tmp_path / "a"), write_tree(tmp_path / "b", classes=7)
    (tmp_path / "b/b05").rename(tmp_path / "b/A_00")  # a base class, spelt another way
    (tmp_path / "b/b06").rename(tmp_path / "b/a01")  # a validation class
    shutil.copy(tmp_path / "a/a02/0.png", tmp_path / "b/b00/base.png")
    shutil.copy(tmp_path / "a/a05/0.png", tmp_path / "b/b01/val.png")
    planted = digests(target, "all", 16) & digests(source, "all", 16)
    planted |= digests(target, "all", 16, "A_00") | digests(target, "all", 16, "a01")
    assert len(planted) == 2 + 4 + 4

    study = smoke(source=source, target=target, **SMALL)
    run = study.train("ProtoNet")
    read.clear()
    score = study.score(run)
    assert read == digests(target, "all", 16) - planted
    assert score.record["data"]["left_out"] == {
        "in a seen class": {"classes": 2, "images": 8},
        "identical to a seen image": {"classes": 0, "images": 2},
    }


def test_a_base_image_filed_in_other_splits_neither_validates_nor_tests(smoke, tmp_path):
    source = write_tree(tmp_path / "a")
    for other in ("a01", "a03"):
        shutil.copy(tmp_path / "a/a00/0.png", tmp_path / "a" / other / "copy.png")
    study = smoke(source=source, target=source, **SMALL)
    run = study.train("ProtoNet")
    tested = study.score(run).record["data"]
    assert run.record["data"][-1]["images"] == tested["images"] == 5 * 4
    assert tested["split"] == "novel"


def test_a_copy_within_a_class_cannot_be_both_support_and_query(smoke, tmp_path):
    target = write_tree(tmp_path / "b", classes=5)
    shutil.copy(tmp_path / "b/b00/0.png", tmp_path / "b/b00/copy.png")
    study = smoke()
    with pytest.raises(FsdgError, match="'b00' has 4"):
        study.check(study.configure("ProtoNet"), [target], test_queries=4)


def test_the_target_is_left_out_however_its_path_is_written(smoke, tmp_path):
    domains = [write_tree(tmp_path / name, classes=4) for name in "bc"]
    study = smoke("dsl", domains=domains, target=f"{domains[0]}/")
    assert study.configure("DSL").source == ("print", domains[1])


def test_all_120_dogs_as_the_target_leave_dogs_out_of_training(smoke):
    study = smoke("dsl", domains="cub,cars,flowers,dogs", target="dogs-120")
    assert study.configure("DSL").source == ("print", "cub", "cars", "flowers")


def test_a_run_is_never_scored_on_one_of_its_own_domains_by_default(smoke):
    study = smoke("dsl", backbone="conv4", steps=0)
    run = study.train("DSL", target="neon")
    assert "chalk" in run.config.source
    with pytest.raises(FsdgError, match="chalk"):
        study.score(run)
    assert study.score(run, "neon").row["target"] == "neon"


def test_pretraining_never_sees_a_domain_that_the_run_does_not_name(smoke):
    study = smoke("dsl")
    with pytest.raises(FsdgError, match="multi_domain"):
        study.configure("ProtoNet", pretrain="DSL")
    config = study.configure("ProtoNet", pretrain="DSL", multi_domain=True)
    assert config.source == config.pretrain.source == ("print", "neon", "stamp", "mosaic")
