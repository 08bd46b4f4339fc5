import math

import pytest
import torch

from fsdg.models import FUM, resnet10
from tests.core.twins import assert_close, assert_same_gradients, fum_head_tensors, share_fum
from tests.reference import fum


def twins(area=4, **options):
    fast, plain = (
        FUM(image_size=16 * int(area**0.5), **options).double(),
        fum.FUM(area=area, **options).double(),
    )
    share_fum(fast, plain)
    return fast, plain


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"filter_sizes": (4,)},
        {"filter_sizes": (1, 3, 2)},
        {"forget": False},
        {"update": False},
        {"dimension": 7},
        {"pooled": True},
        *({"filter_sizes": (4,), "dilation": dilation} for dilation in (1, 2, 3, 64)),
    ],
    ids=str,
)
def test_scores_loss_and_gradients_of_an_episode(options):
    fast, plain = twins(**options)
    images, truth = torch.randn(6 + 2, 3, 32, 32).double(), torch.tensor([2, 0])
    labels = torch.tensor([1, 0, 2, 2, 1, 0])  # out of order: position must not stand in for the label
    maps = plain.encoder(images)
    expected = plain.head(torch.stack([maps[:6][labels == way] for way in range(3)]), maps[6:])
    scores = fast(images[None], labels[None], 3)
    assert_close(scores[0], expected)
    assert_close(scores[0] - scores.mean(), expected - expected.mean(), 1e-7)

    ours, theirs = fast.loss(scores, truth[None]), fum.loss(expected, truth)
    assert_close(ours, theirs)
    ours.backward()
    theirs.backward()
    assert_same_gradients(fast.encoder, plain.encoder, 1e-7)
    for name, gradient in fum_head_tensors(plain, lambda parameter: parameter.grad).items():
        assert_close(fast.get_parameter(name).grad, gradient, 1e-7, name)


@pytest.mark.parametrize(
    ("similarity", "errors"),
    [("sigmoid", (1 / 2, 1 / 4)), ("softmax", (1 / 4, 1 / 4)), ("raw", (0, math.log(3) - 1))],
)
def test_what_the_squared_error_compares(similarity, errors):
    loss = FUM(similarity=similarity).loss(torch.tensor([[[0, math.log(3)]]]), torch.tensor([[1]]))
    assert loss.item() == pytest.approx((errors[0] ** 2 + errors[1] ** 2) / 2, rel=1e-5)


@pytest.mark.parametrize("pairs_at_once", [1, 6, 400])
@torch.no_grad()
def test_several_episodes_in_several_parts(pairs_at_once):
    fast, plain = twins(area=25)
    fast.pairs_at_once = pairs_at_once
    support, queries = torch.rand(2, 3, 2, 64, 5, 5).double(), torch.rand(2, 5, 64, 5, 5).double()
    labels = torch.arange(3).repeat_interleave(2).expand(2, -1)
    scores = fast.head(support.flatten(1, 2).flatten(3), labels, queries.flatten(3), 3)
    assert_close(
        scores, torch.stack([plain.head(*episode) for episode in zip(support, queries, strict=True)])
    )


@pytest.mark.parametrize(
    ("options", "seen"), [({}, range(64)), ({"dilation": 2}, range(51, 64, 2))], ids=["doubling", "fixed"]
)
def test_the_channels_that_one_module_sees(options, seen):
    model = FUM((2,), image_size=32, **options).double()
    query = torch.rand(1, 1, 64, 4).double().requires_grad_()
    model.head(torch.rand(1, 2, 64, 4).double(), torch.tensor([[0, 1]]), query, 2).sum().backward()
    assert query.grad[0, 0].abs().sum(1).nonzero().flatten().tolist() == list(seen)


@pytest.mark.parametrize(("sizes", "count"), [((2, 2), 211_028), ((2, 2, 2), 290_860)])
def test_parameter_counts(sizes, count):
    for model in (FUM(sizes), fum.FUM(sizes)):
        assert sum(parameter.numel() for parameter in model.parameters()) == count


def test_the_head_starts_as_stock_layers_do():
    fast, plain = FUM(), fum.FUM()
    for name, value in fum_head_tensors(plain, torch.detach).items():
        if name.endswith(("direction", "length")):
            assert fast.get_parameter(name).abs().mean().item() == pytest.approx(
                value.abs().mean().item(), rel=0.05
            )


def test_kaiming_gives_every_convolution_a_variance_of_two_over_its_inputs():
    for block in FUM(kaiming=True).reader.blocks:
        weight = block.conv.weight
        assert weight.var().item() == pytest.approx(2 / weight[0].numel(), rel=0.1)


@torch.no_grad()
def test_another_backbone_gets_deeper_modules():
    fast, plain = FUM((2,), "resnet10", 32).double(), fum.FUM((2,), channels=512, area=1).double()
    plain.encoder = resnet10().double()
    share_fum(fast, plain)
    support, queries = torch.rand(2, 1, 512, 1, 1).double(), torch.rand(2, 512, 1, 1).double()
    scores = fast.head(support.view(1, 2, 512, 1), torch.tensor([[0, 1]]), queries.view(1, 2, 512, 1), 2)
    assert_close(scores[0], plain.head(support, queries))


@torch.no_grad()
def test_bfloat16_keeps_the_differences_between_pairs():
    model = twins(area=25)[0].float()
    episode = torch.rand(1, 5, 64, 25), torch.arange(5)[None], torch.rand(1, 6, 64, 25)
    expected = model.head(*episode, 5)
    with torch.autocast("cpu", torch.bfloat16):
        scores = model.head(episode[0].bfloat16(), episode[1], episode[2].bfloat16(), 5)
    assert scores.dtype == torch.float32
    error = scores - expected
    assert error.abs().max() < 0.03 * expected.abs().max()
    assert error.std() < 0.2 * expected.std()


def test_a_frozen_encoder_keeps_its_pretrained_weights_and_statistics(smoke):
    study = smoke()
    run = study.train("FUM", pretrain="ProtoNet", frozen=True)
    model, first = run.model(), study.train(run.config.pretrain).model()
    torch.testing.assert_close(model.encoder.state_dict(), first.encoder.state_dict(), rtol=0, atol=0)
    assert not torch.equal(model.prediction.bias, study.untrained(run).model().prediction.bias)
