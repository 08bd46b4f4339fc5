import numpy as np
import pytest

from fsdg import Study
from fsdg.runs.methods import DOMAIN_SWITCH, METHODS
from fsdg.runs.planning import plan_run, plan_test
from fsdg.runs.profiles import get_profile


def images_seen(config):
    episode = config.ways * (config.shots + config.queries) * config.entry.presets.get("tasks", 1)
    own = config.steps * (config.entry.batch or episode)
    return own + (images_seen(config.pretrain) if config.pretrain else 0)


@pytest.mark.parametrize("shots", [1, 5])
@pytest.mark.parametrize("protocol", ["fum", "dsl"])
def test_every_method_sees_as_many_images_under_a_budget(protocol, shots):
    profile = get_profile("laptop", protocol).override(shots=shots)
    budget = profile.steps * (128 if protocol == "dsl" else 5 * (shots + 16))
    for name, entry in METHODS.items():
        config = plan_run(profile, name)
        if entry.scheme == DOMAIN_SWITCH:
            assert config.steps == profile.steps, name
        else:
            assert images_seen(config) == pytest.approx(budget, rel=0.001), name


@pytest.mark.parametrize(
    ("protocol", "method", "settings", "steps", "epoch"),
    [
        ("fum", "FUM", {}, 600 * 100, 100),
        ("fum", "FUM", {"shots": 5}, 400 * 100, 100),
        ("fum", "MAML", {}, 600 * 100, 100),
        ("fum", "Baseline", {}, 400 * 2400, 2400),
        ("fum", "Baseline++", {"source": "cub"}, 200 * 367, 367),
        ("dsl", "DSL", {}, 400 * 600, 600),
        ("dsl", "single", {}, 400 * 600, 600),
        ("dsl", "RelationNet", {}, 400 * 100, 100),
    ],
)
def test_the_papers_schedules(protocol, method, settings, steps, epoch):
    config = plan_run(get_profile("paper", protocol), method, **settings)
    assert (config.steps, config.epoch, config.learning_rate) == (steps, epoch, 1e-3)


@pytest.mark.parametrize(
    ("protocol", "method", "expected"),
    [("fum", "FUM", ("conv4", 84, False, 16, 600)), ("dsl", "DSL", ("resnet10", 224, True, 16, 1000))],
)
def test_the_papers_test_beds(protocol, method, expected):
    profile = get_profile("paper", protocol)
    config = plan_run(profile, method)
    test = plan_test(profile, config)
    assert (config.backbone, config.image_size, config.augment, config.queries, test.episodes) == expected
    assert (test.target, test.split, test.ways, test.queries) == ("cub", "novel", 5, 15)


@pytest.mark.parametrize("target", ["cub", "cars", "places", "plantae"])
def test_dsl_leaves_one_domain_out_and_tests_every_scheme_on_its_novel_classes(target):
    profile = get_profile("paper", "dsl").override(target=target)
    switched, single = plan_run(profile, "DSL"), plan_run(profile, "single")
    assert set(switched.source) == {"mini", "cub", "cars", "places", "plantae"} - {target}
    assert switched.source[0] == "mini" and single.source == ("mini",)
    assert plan_test(profile, switched) == plan_test(profile, single)
    assert plan_test(profile, single).split == "novel"


def test_fum_tests_on_all_classes_of_cars_dogs_and_flowers_unless_it_trained_there():
    profile = get_profile("paper")
    for target in ("cars", "dogs", "flowers"):
        assert plan_test(profile, plan_run(profile, "FUM"), target=target).split == "all"
        assert plan_test(profile, plan_run(profile, "FUM", source=target), target=target).split == "novel"


def test_an_episodic_run_is_tested_with_the_shots_that_it_trained_with():
    profile = get_profile("paper")
    assert plan_test(profile, plan_run(profile, "FUM", shots=5)).shots == 5


def test_a_sweep_may_come_from_numpy():
    study = Study("smoke", "dsl")
    swept = study.configure(
        "DSL", lam=np.linspace(0, 1, 3)[1], learning_rate=np.float64(0.01), seed=np.int64(1)
    )
    assert swept == study.configure("DSL", lam=0.5, learning_rate=0.01, seed=1)
    assert swept.variant == "lam=0.5"
