"""A request that cannot work gets one error, before any training, that names the thing and the mend."""

import pytest

from fsdg import FsdgError, Study
from tests.core.trees import write_tree


@pytest.fixture(autouse=True)
def no_training(steps_taken):
    yield
    assert not steps_taken


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        ("Protonet", {}, "Did you mean 'ProtoNet'"),
        (dict, {}, "subclass of .*Method"),
        ("FUM(0)", {}, "filter sizes of 1 or more"),
        ("FUM", {"source": "pritn"}, "Did you mean 'print'"),
        ("FUM", {"source": "mini"}, "'mini' needs a data root"),
        ("FUM", {"source": "./no/such/folder"}, "no folder.*Give the path"),
        ("FUM", {"backbone": "resnet"}, "Unknown backbone 'resnet'"),
        ("FUM", {"pretrain": "Basline"}, "Did you mean 'Baseline'"),
        ("FUM", {"shot": 5}, "Did you mean 'shots'"),
        ("FUM", {"lam": 0.5}, "Unknown option of FUM"),
        ("FUM", {"filter_sizes": (4,)}, "fixes `filter_sizes`"),
        ("FUM", {"forget": False, "update": False}, "at least one of"),
        ("FUM", {"forget": "False"}, "`forget` must be"),
        ("FUM", {"dilation": 0}, "`dilation` must be"),
        ("FUM", {"similarity": "tanh"}, "sigmoid, softmax, raw"),
        ("FUM", {"tasks": 0}, "`tasks`"),
        ("FUM", {"ways": 1}, "`ways` must be a whole number, 2 or more"),
        ("FUM", {"ways": 500}, "needs 500 classes.*lower `ways`"),
        ("FUM", {"shots": 500}, "needs 503 different images.*lower `shots`"),
        ("FUM", {"steps": -1}, "`steps` must be"),
        ("FUM", {"steps": 2.5}, "`steps` must be"),
        ("FUM", {"learning_rate": float("nan")}, "`learning_rate` must be"),
        ("FUM", {"augment": "no"}, "`augment` must be True or False"),
        ("FUM", {"precision": "half"}, "Unknown precision"),
        ("FUM", {"image_size": 8}, "raise `image_size`"),
        ("ProtoNet", {"image_size": 8}, "raise `image_size`"),
        ("DSL", {}, "at least one more domain"),
        ("DSL", {"domains": "neon", "lam": 1.5}, "`lam`"),
        ("DSL", {"domains": "neon", "temperature": 0}, "`temperature`"),
        ("DSL", {"domains": "neon", "divergence": "ful"}, "Did you mean 'full'"),
        ("DSL", {"domains": "neon", "batch_classes": 500}, "lower `batch_classes`"),
        ("DSL", {"domains": "neon", "batch_images": 0}, "`batch_images`"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_request(smoke, method, settings, message):
    study = smoke()
    with pytest.raises(FsdgError, match=message):
        study.train(method, **settings)
    assert not list(study.results.glob("runs/*/run.json"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"profile": "labtop"}, "Did you mean 'laptop'"),
        ({"protocol": "fun"}, "Did you mean 'fum'"),
        ({"episode": 5}, "Did you mean 'episodes'"),
        ({"device": "abacus"}, "no device 'abacus'"),
        ({"stand_ins": "cub"}, "pairs such as"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_study(settings, message):
    with pytest.raises(FsdgError, match=message):
        Study(**settings)


@pytest.mark.parametrize("settings", [{"step": 5}, {"steps": -1}], ids=str)
def test_a_configuration_is_checked_when_it_is_changed(smoke, settings):
    study = smoke()
    with pytest.raises(FsdgError, match="steps"):
        study.train(study.configure("ProtoNet"), **settings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"head": "liner"}, "'linear'"),
        ({"split": "test"}, "novel"),
        ({"seed": 1}, "seed"),
        ({"image_size": 64}, "image_size"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_score_takes_only_what_it_uses(smoke, settings, message):
    study = smoke(steps=0)
    with pytest.raises(FsdgError, match=message):
        study.score(study.train("ProtoNet"), **settings)


def test_a_missing_data_set_says_where_it_belongs(smoke, tmp_path):
    study = smoke(data_root=tmp_path)
    with pytest.raises(FsdgError, match=r"'cub' is missing.*CUB_200_2011 must hold"):
        study.check(study.configure("FUM"), ["cub"])


def test_too_few_classes_in_the_target_or_for_validation(smoke, tmp_path):
    study = smoke(image_size=16)
    with pytest.raises(FsdgError, match=r"needs 5 classes, but the all split of .*b has 4.*Add classes"):
        study.check(
            study.configure("FUM", source=write_tree(tmp_path / "a")), [write_tree(tmp_path / "b", 4)]
        )
    with pytest.raises(FsdgError, match=r"the val split of .*c has 3"):
        study.train("FUM", source=write_tree(tmp_path / "c", 12))


@pytest.mark.parametrize("method", ["ProtoNet", "Baseline"])
def test_the_mend_for_too_few_classes_works(smoke, tmp_path, method):
    study = smoke(image_size=16, source=write_tree(tmp_path / "a", 12))
    with pytest.raises(FsdgError, match="lower `ways`"):
        study.check(study.configure(method))
    study.check(study.configure(method, ways=3))


def test_a_class_with_too_few_images_is_named(smoke, tmp_path):
    source = write_tree(tmp_path / "a")
    (tmp_path / "a/a04/0.png").unlink()
    with pytest.raises(FsdgError, match=r"4 different images a class.*'a04' has 3\. Add images"):
        smoke(source=source, image_size=16).train("FUM")
