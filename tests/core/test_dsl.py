import numpy as np
import pytest
import torch
import torch.nn.functional as F

from fsdg import Study, data
from fsdg.runs.building import build_scheme
from tests.core.trees import write_tree
from tests.core.twins import assert_close, assert_same_gradients, assert_same_state, share_layers
from tests.reference import backbones, dsl

CLASSES = 3  # base classes a domain


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    """Makes a float64 scheme on a basic domain and three others, and its reference."""
    root = tmp_path_factory.mktemp("domains")
    basic, *others = [write_tree(root / name, 2 * CLASSES) for name in "abcd"]
    domains = [data.load(name, "base", 16) for name in (basic, *others)]
    settings = {"backbone": "conv4", "image_size": 16, "augment": False, "precision": "float32"}
    study = Study("smoke", "dsl", device="cpu", source=basic, domains=others, **settings)

    def make(method="DSL", **options):
        config = study.configure(method, batch_classes=2, batch_images=2, **options)
        scheme = build_scheme(config, domains[: len(config.source)], study.hardware)
        scheme.model.double(), scheme.twin.double()
        if options.pop("head_a_domain", False):
            options["owners"] = torch.arange(4).repeat_interleave(CLASSES)
        if method != "DSL":
            options |= {"prompter": False, "teacher": False}
        plain = dsl.Trainer(backbones.conv4(), 64, CLASSES * len(config.source), 3, **options)
        plain.model.double(), plain.helper.double()
        share_layers(scheme.model, plain.model)
        return scheme, plain

    return make


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"prompter": False},
        {"teacher": False},
        {"lam": 0.1, "alpha": 0.2, "temperature": 2.0},
        {"divergence": "full"},
        {"teacher_rounds": 2},
        {"batch_statistics": True},
        {"head_a_domain": True},
        {"head_a_domain": True, "divergence": "full"},
        {"method": "domain-switch"},
        {"method": "domain-mix"},
    ],
    ids=str,
)
def test_three_rounds_match_the_reference(twins, options):
    scheme, plain = twins(**options)
    prompts_taken = 0
    for step in range(9):
        images, labels = scheme.inputs(step)
        images = images.double()
        if step >= 3:
            prompts_taken += (plain.helper_logits(plain.prompter(), images).argmax(1) == labels[4:]).sum()
        assert scheme.update(images, labels).item() == pytest.approx(plain.step(images, labels), rel=1e-7)
        assert_same_gradients(scheme.model, plain.model, 1e-6)
    assert_same_state(scheme.model, plain.model, 1e-6)
    if plain.use_prompter:
        assert prompts_taken > 0, "The prompter was never right, so Eq. 3 went untested."


def test_single_domain_training_is_cross_entropy_on_the_basic_half(twins):
    scheme, plain = twins("single")
    images, labels = scheme.inputs(0)
    assert len(labels) == 4 and labels.max() < CLASSES
    assert_close(scheme.loss(images.double(), labels), F.cross_entropy(plain.model(images.double()), labels))


def test_the_prompter_last_trained_on_the_current_domain_and_the_teacher_averages_a_round(twins):
    scheme, _ = twins()
    after, biases = {}, []
    for step in range(7):
        images, labels = scheme.inputs(step)
        [domain] = np.unique(labels[4:] // CLASSES)
        assert scheme.snapshots.ready == (step >= 3)
        if step >= 3:
            assert torch.equal(scheme.snapshots.prompter()["classifier.bias"], after[domain])
            assert_close(scheme.snapshots.teacher()["classifier.bias"], torch.stack(biases[-3:]).mean(0))
        scheme.update(images.double(), labels)
        after[domain] = scheme.model.classifier.bias.detach().clone()
        biases.append(after[domain])


@pytest.mark.parametrize("batch_statistics", [False, True])
def test_validating_and_measuring_the_remarks_leave_training_alone(smoke, batch_statistics):
    study = smoke("dsl", backbone="conv4", image_size=32, steps=6)
    options = {"batch_classes": 2, "batch_images": 2, "batch_statistics": batch_statistics}
    often, once = (study.train("DSL", epoch=epoch, **options) for epoch in (1, 6))
    assert often.record["weights"] == once.record["weights"]
    assert often.curve["prompter_next_probability"].notna().tolist() == [False] * 2 + [True] * 4
