"""Each model against its plain reference: values and gradients, with labels in no special order."""

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from fsdg.models import (
    FEAT,
    FUM,
    GNN,
    MAML,
    NSAE,
    TCN,
    TPN,
    CosineClassifier,
    MatchingNet,
    RelationNet,
    linear_head,
)
from tests.methods.tools import WAYS, assert_same_function, features, perturbed, pictures, weights
from tests.reference.comparisons import graphs, layers, metric, tuning

MODES = pytest.mark.parametrize("training", [True, False], ids=["train", "eval"])


def check_head(model, reference, *shape, **options):
    # In training, the episodes of one batch share their batch statistics.
    support, labels, queries = features(*shape, episodes=1 if model.training else 2)
    w = weights(perturbed(model))
    expected = [reference(w, *episode, **options) for episode in zip(support, labels, queries, strict=True)]
    assert_same_function(
        model.head(support, labels, queries, WAYS), torch.stack(expected), model, support, queries
    )


def test_matchingnet():
    check_head(MatchingNet().eval(), metric.matchingnet, 64)


def test_tcn():
    check_head(TCN(image_size=32, width=12).eval(), metric.tcn, 64, 4)


def test_tcn_is_as_large_as_the_fum_that_it_is_compared_with():
    tcn, fum = (sum(each.numel() for each in model.parameters()) for model in (TCN(), FUM((2, 2, 2))))
    assert tcn == pytest.approx(fum, rel=0.001)


@MODES
@pytest.mark.parametrize(("size", "side"), [(16, 2), (32, 6), (50, 11)])
@pytest.mark.parametrize("leak", [False, True])
def test_relationnet(size, side, leak, training):
    model = RelationNet(image_size=size, query_statistics=leak).train(training)
    assert model.embed(torch.randn(2, 3, size, size)).shape == (2, 64, side, side)
    check_head(model, metric.relationnet, 64, side, side, batch_statistics=training or leak)


def test_relationnet_has_the_test_beds_maps_and_losses():
    assert RelationNet().embed(torch.randn(2, 3, 84, 84)).shape == (2, 64, 19, 19)
    scores, labels = torch.randn(1, 6, WAYS), torch.arange(6)[None] % WAYS
    assert_close(RelationNet().loss(scores, labels), (scores.sigmoid() - F.one_hot(labels)).square().mean())
    assert_close(RelationNet(cross_entropy=True).loss(scores, labels), F.cross_entropy(scores[0], labels[0]))


@pytest.mark.parametrize(("shots", "settings"), [(1, (64, 16, 1)), (2, (32, 64, 0.1))])
def test_feat(shots, settings):
    model, (images, labels, truth) = perturbed(FEAT(shots=shots)).eval(), pictures(32, shots)
    w, (temperature, auxiliary_temperature, weight), expected = weights(model), settings, 0
    for episode, known, unknown in zip(images, labels, truth, strict=True):
        f = layers.conv4(w, episode, None).amax((2, 3))
        expected += F.cross_entropy(
            metric.feat(w, f[: len(known)], known, f[len(known) :], temperature), unknown
        )
        expected += weight * metric.feat_contrast(w, f, torch.cat([known, unknown]), auxiliary_temperature)
    assert_same_function(model.episode_loss(images, labels, truth, WAYS), expected / len(images), model)


def test_feat_drops_out_in_training():
    model, episode = FEAT().double(), features(64)
    assert not torch.equal(model.head(*episode, WAYS), model.head(*episode, WAYS))


@MODES
@pytest.mark.parametrize("leak", [False, True])
def test_gnn(leak, training):
    groups = [[0, 2, 4], [1, 3, 5]] if leak else [[query] for query in range(6)]
    model = GNN("conv4", 16, WAYS, label_leak=leak).train(training)
    check_head(model, graphs.gnn, 64, groups=groups, batch_statistics=training or leak)


def test_the_leaking_gnn_trains_on_one_query_of_each_true_class_a_graph():
    model = perturbed(GNN("conv4", 16, WAYS, label_leak=True))
    (images, labels, truth), w = pictures(episodes=1), weights(model)
    groups = torch.stack([(truth[0] == label).nonzero()[:, 0] for label in range(WAYS)], 1).tolist()
    support, queries = layers.conv4(w, images[0], tuning.ALL).flatten(1).chunk(2)
    expected = F.cross_entropy(graphs.gnn(w, support, labels[0], queries, groups, True), truth[0])
    assert_same_function(model.episode_loss(images, labels, truth, WAYS), expected, model)


@MODES
def test_tpn(training):
    model = perturbed(TPN("conv4", 32, neighbours=4)).train(training)
    (images, labels, _), w = pictures(32, episodes=1 if training else 2), weights(model)
    maps = [layers.conv4(w, episode, layers.batch_rows(training)) for episode in images]
    expected = [graphs.tpn(w, *episode, 4, training) for episode in zip(maps, labels, strict=True)]
    assert_same_function(model(images, labels, WAYS), torch.stack(expected), model)


@pytest.mark.parametrize("first_order", [False, True])
@pytest.mark.parametrize("leak", [False, True])
def test_maml(first_order, leak):
    model, (images, labels, _) = perturbed(MAML("conv4", 16, WAYS, first_order, leak)), pictures()
    episodes = zip(images[:, :6], labels, images[:, 6:], strict=True)
    expected = torch.stack([tuning.maml(weights(model), *each, first_order, leak) for each in episodes])
    assert_same_function(model(images, labels, WAYS), expected, model)
    with torch.no_grad():
        assert_close(model.eval()(images, labels, WAYS), expected)


@pytest.mark.parametrize(("classes", "scale"), [(200, 2), (201, 10)])
def test_baseline_plus_plus_trains_on_cosines(classes, scale):
    model, images = perturbed(CosineClassifier(classes, "conv4", 16)), pictures()[0][0]
    w = weights(model)
    length, direction = (w[f"classifier.linear.parametrizations.weight.original{part}"] for part in (0, 1))
    expected = tuning.cosine_logits(
        layers.conv4(w, images, tuning.ALL).flatten(1), direction, length.T, scale
    )
    assert_same_function(model.classify(images), expected, model)


def test_baseline_plus_plus_fits_its_head_as_sgd_does():
    support, labels, queries = (each.detach() for each in features(64))
    expected = [tuning.cosine_head(*episode, WAYS) for episode in zip(support, labels, queries, strict=True)]
    assert_close(CosineClassifier(4, "conv4", 16).head(support, labels, queries, WAYS), torch.stack(expected))


@pytest.mark.parametrize("size", [16, 21])
def test_nsae_loss(size):
    model, (images, labels, _) = perturbed(NSAE(WAYS, "conv4", size)), pictures(size)
    batch = images[0, :6], labels[0]
    assert_same_function(model.batch_loss(*batch), tuning.nsae_loss(weights(model), *batch), model)


@pytest.mark.parametrize("shots", [1, 2])
def test_nsae_tuning(shots):
    model, (images, labels, _) = perturbed(NSAE(7, "conv4", 16, 2, 3)).eval(), pictures(shots=shots)
    tuned = [tuning.nsae_features(weights(model), *each, 2, 3) for each in zip(images, labels, strict=True)]
    support, queries = torch.stack(tuned).tensor_split([WAYS * shots], dim=1)
    with torch.no_grad():
        assert_close(model(images, labels, WAYS), linear_head(support, labels, queries, WAYS))
