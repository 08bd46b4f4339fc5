import math

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from fsdg import losses
from tests.core.twins import assert_close
from tests.reference import fum
from tests.reference import losses as reference

LOSSES = {
    "rce": lambda module, ours, theirs, labels, *rest: module.reweighted_cross_entropy(
        ours, theirs, labels, *rest
    ),
    "binary": lambda module, ours, theirs, labels, *rest: module.binary_kl(ours, theirs, labels, *rest),
    "full": lambda module, ours, theirs, labels, *rest: module.full_kl(ours, theirs, *rest),
}
each_loss = pytest.mark.parametrize("name", LOSSES)


def batch(seed=0, classes=6):
    """The helper is right about the first half of the images, and wrong about the second."""
    generator = torch.Generator().manual_seed(seed)
    logits, helper = 2 * torch.randn(2, 8, classes, generator=generator).double()
    labels = torch.cat([helper[:4].argmax(1), helper[4:].argmin(1)])
    return logits.requires_grad_(), helper.requires_grad_(), labels


def compare(name, logits, helper, labels, *rest):
    ours, theirs = (LOSSES[name](module, logits, helper, labels, *rest) for module in (losses, reference))
    assert_close(ours, theirs, 1e-7)
    gradient, helpers_gradient = torch.autograd.grad(ours, [logits, helper], allow_unused=True)
    assert_close(gradient, torch.autograd.grad(theirs, logits)[0], 1e-7)
    assert helpers_gradient is None


@each_loss
def test_the_defaults_are_the_papers(name):
    compare(name, *batch())


@each_loss
@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 1000), st.integers(2, 30), st.sampled_from([0, 0.1, 0.4, 0.9, 1]))
def test_values_and_gradients(name, seed, classes, share):
    compare(name, *batch(seed, classes), share if name == "rce" else 1 + share)


def test_worked_examples():
    learner, helper = torch.tensor([[0.2, 0.5, 0.3]]).log(), torch.tensor([[0.7, 0.1, 0.2]]).log()
    right, wrong = torch.tensor([0]), torch.tensor([2])
    assert losses.reweighted_cross_entropy(learner, helper, right).item() == pytest.approx(-math.log(0.5))
    assert losses.reweighted_cross_entropy(learner, helper, wrong).item() == pytest.approx(-math.log(0.3))
    expected = 0.7 * math.log(0.7 / 0.2) + 0.3 * math.log(0.3 / 0.8)
    assert losses.binary_kl(learner, helper, right, 1).item() == pytest.approx(expected)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(
    ("name", "learner", "helper", "expected"),
    [
        *((name, 1, 1, 0) for name in LOSSES),
        ("rce", 0, 1, -math.log(0.6)),
        ("rce", 1, 0, 0),
        ("rce", 0, 0, 1024),
        *((name, 0, 0, 0) for name in ("binary", "full")),
        *((name, sure, 1 - sure, 1024) for name in ("binary", "full") for sure in (0, 1)),
    ],
)
def test_probabilities_of_zero_and_one(name, learner, helper, expected, dtype):
    """A margin of 1024 rounds the true class's probability to 0 or 1, where the printed equations fail."""
    logits, theirs = (1024 * torch.tensor([[sure, 1 - sure]], dtype=dtype) for sure in (learner, helper))
    with torch.autocast("cpu", torch.bfloat16):
        loss = LOSSES[name](losses, logits.requires_grad_(), theirs, torch.tensor([0]))
    loss.backward()
    assert loss.dtype == torch.float32
    assert loss.item() == pytest.approx(expected, abs=1e-5)
    assert logits.grad.abs().max().item() == pytest.approx(float(expected == 1024), abs=1e-5)


@each_loss
def test_bfloat16_logits_lose_nothing_more_in_the_loss(name):
    logits, helper, labels = batch()
    logits, helper = logits.bfloat16(), helper.bfloat16()
    with torch.autocast("cpu", torch.bfloat16):
        loss = LOSSES[name](losses, logits, helper, labels)
    assert_close(loss.double(), LOSSES[name](reference, logits.double(), helper.double(), labels), 1e-5)


def test_the_prompter_only_ever_shrinks_the_gradient():
    """The paper's Remark 2."""
    logits, helper, labels = batch()
    [softened] = torch.autograd.grad(losses.reweighted_cross_entropy(logits, helper, labels), logits)
    [plain] = torch.autograd.grad(F.cross_entropy(logits, labels), logits)
    assert (softened[:4].norm(dim=1) < plain[:4].norm(dim=1)).all()
    assert_close(softened[4:], plain[4:])


def test_mean_squared_error():
    logits, _, labels = batch()
    ours, theirs = losses.one_hot_mse(logits.view(2, 4, -1), labels.view(2, 4)), fum.loss(logits, labels)
    assert_close(ours, theirs)
    assert_close(*(torch.autograd.grad(loss, logits)[0] for loss in (ours, theirs)))
