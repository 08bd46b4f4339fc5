from importlib import import_module

import numpy as np
import pytest
import torch

from fsdg import FsdgError
from fsdg.evaluation.scoring import choose_head, evaluate
from fsdg.hardware import Hardware
from fsdg.models import FUM, Classifier, ProtoNet, linear_head, nearest_centroid, propagate_labels
from fsdg.samplers import EpisodeSampler
from tests.core.twins import assert_close
from tests.reference import linear_head as plain_linear
from tests.reference import propagation, protonet

fast_linear = import_module("fsdg.models.linear_head")  # the package's attribute is the function


def episodes(ways, shots, queries=7, width=12, count=2):
    """Features around a centre for each class, with the support set shuffled."""
    labels = torch.stack([torch.randperm(ways * shots) % ways for _ in range(count)])
    centres = torch.randn(ways, width).double()
    support = centres[labels] + torch.randn(count, ways * shots, width)
    return support, labels, centres[torch.arange(queries) % ways] + torch.randn(count, queries, width)


@pytest.mark.parametrize(("ways", "shots"), [(2, 1), (5, 3)])
def test_nearest_centroid_in_values_and_gradients(ways, shots):
    support, labels, queries = episodes(ways, shots)
    inputs = [support.requires_grad_(), queries.requires_grad_()]
    grouped = [own[order.argsort()].view(ways, shots, -1) for own, order in zip(support, labels, strict=True)]
    expected = torch.stack([protonet.scores(*pair) for pair in zip(grouped, queries, strict=True)])
    scores, direction = nearest_centroid(support, labels, queries, ways), torch.randn_like(expected)
    assert_close(scores, expected)
    torch.testing.assert_close(*(torch.autograd.grad(each, inputs, direction) for each in (scores, expected)))


@pytest.mark.parametrize(
    ("ways", "shots", "width", "dtype", "tolerance"),
    [(5, 1, 12, torch.float64, 1e-9), (3, 3, 4, torch.float64, 1e-9), (5, 2, 512, torch.float32, 1e-4)],
)
def test_the_linear_head_takes_the_steps_of_sgd(ways, shots, width, dtype, tolerance):
    support, labels, queries = episodes(ways, shots, width=width)
    support, queries = support.relu().to(dtype), queries.relu().to(dtype)
    start, batches = fast_linear.initial_weights(ways, width), list(fast_linear.batches(ways * shots))
    expected = [
        plain_linear.fit_predict(*episode, ways, (start[:, :-1], start[:, -1]), batches)
        for episode in zip(support, labels, queries, strict=True)
    ]
    assert_close(linear_head(support, labels, queries, ways), torch.stack(expected), tolerance)


def test_the_linear_head_draws_as_the_test_bed_does():
    batches = list(fast_linear.batches(10))
    assert [len(batch) for batch in batches] == [4, 4, 2] * 100
    passes = torch.cat(batches).view(100, 10)
    assert (passes.sort().values == torch.arange(10)).all() and len(passes.unique(dim=0)) > 90
    start = fast_linear.initial_weights(5, 400)
    assert -0.05 <= start.min() < -0.049 and 0.049 < start.max() <= 0.05


@pytest.mark.parametrize(("ways", "count"), [(5, 75), (3, 18), (2, 4)])
def test_label_propagation(ways, count):
    queries, logits = episodes(ways, 1, count)[2], 2 * torch.randn(2, count, ways).double()
    expected = [
        propagation.propagate(features.numpy(), each.softmax(1).numpy())
        for features, each in zip(queries, logits, strict=True)
    ]
    assert_close(propagate_labels(queries, logits), torch.from_numpy(np.stack(expected)))


def test_label_propagation_survives_identical_queries():
    assert propagate_labels(torch.ones(1, 12, 4), torch.randn(1, 12, 3)).isfinite().all()


MODELS = {"FUM": lambda: FUM(image_size=16), "ProtoNet": ProtoNet, "DSL": lambda: Classifier(4, "resnet10")}


@pytest.mark.parametrize("name", MODELS)
@torch.no_grad()
def test_an_inductive_method_ignores_the_other_queries_and_episodes(name):
    model = MODELS[name]().double().eval()
    assert not model.transductive
    images, labels = torch.randn(1, 3 + 4, 3, 16, 16).double(), torch.tensor([[2, 0, 1]])
    scores = model(images, labels, 3)
    assert scores.std(dim=1).min() > 1e-7
    assert_close(model(images[:, [0, 1, 2, 6, 4, 3, 5]], labels, 3), scores[:, [3, 1, 0, 2]])
    assert_close(model(images[:, :4], labels, 3), scores[:, :1])
    changed = 3 * torch.randn(2, *images.shape[1:]).double()
    changed[0, :4] = images[0, :4]
    assert_close(model(changed, labels.expand(2, -1), 3)[0, 0], scores[0, 0])


def test_propagation_uses_the_other_queries_and_says_so(smoke):
    support, labels, queries = episodes(3, 1, 15)
    head, changed = choose_head(ProtoNet(), "propagation"), queries.clone()
    changed[:, 1:] = torch.randn_like(changed[:, 1:])
    assert not torch.allclose(
        head(support, labels, queries, 3)[:, 0], head(support, labels, changed, 3)[:, 0]
    )
    study = smoke()
    run = study.train("ProtoNet")
    flags = [study.score(run, head=head).row["transductive"] for head in ("own", "linear", "propagation")]
    assert flags == [False, False, True]


@pytest.mark.parametrize("adapts_encoder", [False, True])
@torch.no_grad()
def test_embedding_once_scores_as_one_episode_at_a_time_does(smoke, adapts_encoder):
    images, model = smoke().images("print", "novel"), ProtoNet()
    model.adapts_encoder, model.pairs_at_once = adapts_encoder, 100
    drawn = EpisodeSampler(images, 3, 2, 4).draw(range(5))
    correct = evaluate(model.train(), images, drawn, Hardware.choose("cpu", "float32"))

    expected = []
    for rows, truth in zip(drawn.rows, drawn.query_labels, strict=True):
        pixels = (images.pixels(rows) / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
        features = model.eval().embed(torch.from_numpy(pixels).float().permute(0, 3, 1, 2))
        scores = protonet.scores(features[:6].view(3, 2, -1), features[6:])
        expected.append((scores.argmax(1).numpy() == truth).sum())
    assert correct.tolist() == expected and len(set(expected)) > 1


def test_a_temperature_divides_protonets_scores():
    support, queries = torch.tensor([[[0.0, 0], [4, 0]]]), torch.tensor([[[0.0, 4]]])
    scores = ProtoNet(temperature=64.0).head(support, torch.tensor([[0, 1]]), queries, 2)
    assert scores.tolist() == [[[-0.25, -0.5]]]
    for temperature in (0.0, -1.0, float("nan")):
        with pytest.raises(FsdgError, match="above 0"):
            ProtoNet(temperature=temperature)
