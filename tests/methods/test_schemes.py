"""FT, LFT and ATA against their plain references."""

import copy
from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from fsdg.models import GNN, TPN, MatchingNet, ProtoNet
from fsdg.training.adversarial_tasks import KERNELS, AdversarialTasks
from fsdg.training.episodic import Episodic
from fsdg.training.feature_noise import FeatureNoise
from fsdg.training.learned_noise import LearnedNoise
from tests.methods.tools import WAYS, assert_same_function, perturbed, pictures, weights
from tests.reference.comparisons import layers, schemes


@pytest.fixture
def make(smoke):
    study = smoke("dsl", image_size=16, backbone="conv4", ways=WAYS, augment=False, precision="float32")
    config = replace(study.configure("GNN+LFT"), steps=80, epoch=2)
    domains = [study.images(name, "base") for name in config.source[:3]]
    return lambda scheme, model, **options: scheme(
        perturbed(model), domains, config, study.hardware, **options
    )


def first(episodes):
    return [each[0] for each in episodes]


def test_feature_noise_follows_each_norm_of_conv4(make):
    scheme, episodes = make(FeatureNoise, ProtoNet()), pictures(episodes=1)
    spread = torch.tensor([[0.3], [0.5]], dtype=torch.float64).repeat(1, 64)
    with torch.random.fork_rng(devices=[]):
        noise = [schemes.draw_noise(spread) for _ in range(4)]
    expected = schemes.episode_loss(weights(scheme.model), first(episodes), True, noise)
    assert_same_function(scheme.loss(*episodes), expected, scheme.model)


def test_feature_noise_ends_both_branches_of_a_residual_block(make):
    def add_noise(_layer, _inputs, maps):
        spread = maps.new_tensor([[0.3], [0.5]]).repeat(1, maps.shape[1])
        scale, shift = schemes.draw_noise(spread)
        return scale[:, None, None] * maps + shift[:, None, None]

    scheme, episodes = make(FeatureNoise, ProtoNet("resnet10")), pictures(episodes=1)
    plain = copy.deepcopy(scheme.model)
    blocks = plain.encoder.blocks[1:]
    for layer in [block.second for block in blocks] + [block.shortcut for block in blocks[1:]]:
        layer.register_forward_hook(add_noise)
    with torch.random.fork_rng(devices=[]):
        expected = plain.episode_loss(*episodes, WAYS)
    assert_close(scheme.loss(*episodes), expected)


def test_learned_noise_differentiates_through_its_trial_step(make):
    scheme = make(LearnedNoise, ProtoNet())
    scheme.auxiliary.detach().normal_()
    seen, unseen = pictures(episodes=1), pictures(episodes=1)
    images, labels = pictures()[0][0], torch.arange(12)
    before, spreads, auxiliary = copy.deepcopy(
        (scheme.model, list(scheme.spreads.values()), scheme.auxiliary)
    )
    with torch.random.fork_rng(devices=[]):
        scheme.update(*seen, *unseen, images, labels, torch.tensor(0.5))
    w = weights(before)
    slopes, spread_slopes = schemes.lft_gradients(w, spreads, first(seen), first(unseen))
    logits = layers.conv4(w, images, slice(None)).flatten(1) @ auxiliary[:, :-1].T + auxiliary[:, -1]
    (0.5 * F.cross_entropy(logits, labels)).backward()
    for name, weight in scheme.model.named_parameters():
        assert_close(weight.grad, slopes[name] + w[name].grad)
    assert_close(scheme.auxiliary.grad, auxiliary.grad)
    for spread, old, slope in zip(scheme.spreads.values(), spreads, spread_slopes, strict=True):
        assert_close(spread.grad, slope)
        assert not torch.equal(spread, old)


def test_learned_noise_draws_two_sources_an_epoch_and_fades_its_classifier(make):
    scheme, drawn = make(LearnedNoise, ProtoNet()), []
    scheme.episodes = lambda domain, step: drawn.append(domain) or ()
    auxiliary = [scheme.inputs(step) for step in range(80)]
    roles = torch.tensor(drawn).view(40, 2, 2)  # epoch, step, role
    assert (roles[:, 0] == roles[:, 1]).all()
    assert {tuple(pair) for pair in roles[:, 0].tolist()} == {
        (a, b) for a in range(3) for b in range(3) if a != b
    }
    assert [weight.item() for *_, weight in auxiliary] == pytest.approx(
        [0.9 ** (step // 4) for step in range(80)]
    )
    assert max(labels.max() for _, labels, _ in auxiliary) == len(scheme.auxiliary) - 1


def test_adversarial_tasks_climb_each_episodes_loss(make):
    scheme, episodes = make(AdversarialTasks, ProtoNet(), tasks=2), pictures()
    w = weights(scheme.model)
    expected = torch.stack([schemes.hardened(w, each, 20, 5) for each in zip(*episodes, strict=True)])
    assert (expected - episodes[0]).abs().max() > 1e-3
    assert_close(scheme.harden(*episodes), expected)
    assert scheme.model.training
    loss = copy.deepcopy(scheme.model).episode_loss(expected, *episodes[1:], WAYS)
    assert_close(scheme.update(*episodes), loss)


def test_adversarial_tasks_filter_a_share_of_their_episodes(make, monkeypatch):
    scheme, plain, kernels = make(AdversarialTasks, ProtoNet()), make(Episodic, ProtoNet()), []
    convolve = F.conv2d
    monkeypatch.setattr(F, "conv2d", lambda x, k, **more: kernels.append(k) or convolve(x, k, **more))
    changed = sum(not torch.equal(scheme.inputs(step)[0], plain.inputs(step)[0]) for step in range(200))
    assert changed == len(kernels) == pytest.approx(0.4 * 200, abs=20)
    assert {kernel.shape[-1] for kernel in kernels} == set(KERNELS)
    largest = max(kernels, key=torch.numel)
    assert largest.std().item() == pytest.approx(
        torch.nn.init.xavier_normal_(largest.clone()).std().item(), rel=0.1
    )


@pytest.mark.parametrize(
    ("model", "defaults"), [(GNN, (80, 0.5)), (TPN, (20, 0.6)), (MatchingNet, (20, 0.6))]
)
def test_adversarial_defaults_depend_on_the_model(make, model, defaults):
    scheme = make(AdversarialTasks, model("conv4"))
    assert (scheme.ascent_rate, scheme.unfiltered) == defaults
