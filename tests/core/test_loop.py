import pytest
import torch

from fsdg import FsdgError
from fsdg.hardware import Hardware
from fsdg.runs.building import build_scheme
from fsdg.training.loop import train
from fsdg.training.scheme import Scheme


class Interrupted(Exception):
    pass


@pytest.fixture
def scripted(smoke, tmp_path):
    """Trains with validation accuracies from a list. Gives the history, the model and each epoch's state."""

    def run(accuracies, method="ProtoNet", stop_at=None, **settings):
        study = smoke(ways=2, queries=1, steps=len(accuracies), epoch=1)
        config = study.configure(
            study.configure(method), **({"steps": len(accuracies), "epoch": 1} | settings)
        )
        scheme, states, step = build_scheme(config, [study.images("print", "base")], study.hardware), {}, {}
        scheme.observe = lambda done: step.update(done=done) or {}

        def validate():
            if step["done"] == stop_at:
                raise Interrupted
            states[step["done"]] = {name: value.clone() for name, value in scheme.model.state_dict().items()}
            return accuracies[step["done"] - 1]

        return train(scheme, validate, tmp_path / "checkpoint.pt", method, {}), scheme.model, states

    return run


def assert_identical(first, second):
    torch.testing.assert_close(first, second, rtol=0, atol=0)


def rates(history):
    return [point["rate"] for point in history.curve]


def test_the_rate_falls_by_a_tenth_after_each_seven_validations_with_no_gain(scripted):
    history, _, _ = scripted([50] + [40] * 6 + [60] + [60] * 15)
    assert rates(history) == pytest.approx([1e-3] * 15 + [9e-4] * 7 + [8.1e-4])


def test_episodic_training_ends_with_the_first_best_weights(scripted):
    history, model, states = scripted([30, 50, 40, 50, 20])
    assert history.kept_step == 2
    assert_identical(model.state_dict(), states[2])
    assert not torch.equal(
        states[2]["encoder.blocks.0.conv.weight"], states[5]["encoder.blocks.0.conv.weight"]
    )


@pytest.mark.parametrize("method", ["Baseline", "single"])
def test_batch_training_ends_with_the_last_weights_at_a_constant_rate(scripted, method):
    history, model, states = scripted([90] + [10] * 8, method)
    assert history.kept_step == 9 and rates(history) == [1e-3] * 9
    assert_identical(model.state_dict(), states[9])


def test_the_schedule_and_the_best_weights_survive_interruptions(scripted, steps_taken):
    accuracies = [30, 50] + [40] * 9
    with pytest.raises(Interrupted):
        scripted(accuracies, stop_at=2, plateau=0.5)
    for stop_at in (6, 10):
        with pytest.raises(Interrupted):
            scripted(accuracies, stop_at=stop_at, plateau=0.5)
    history, model, _ = scripted(accuracies, plateau=0.5)
    assert steps_taken == [0, 1, 1, 2, 3, 4, 5, 5, 6, 7, 8, 9, 9, 10]
    assert rates(history) == [1e-3] * 9 + [5e-4] * 2
    assert history.kept_step == 2
    assert model.get_buffer("encoder.blocks.1.norm.num_batches_tracked") == 2


def test_a_run_that_is_continued_elsewhere_records_where_its_earlier_steps_ran(smoke, monkeypatch):
    study, step = smoke(steps=8), Scheme.step

    def train_on(machine, stop_at=None):
        def interrupted(scheme, number):
            if number == stop_at:
                raise Interrupted
            return step(scheme, number)

        monkeypatch.setattr(Hardware, "describe", lambda _: machine)
        monkeypatch.setattr(Scheme, "step", interrupted)
        return study.train("ProtoNet").record

    for machine, stop_at in (("laptop", 3), ("laptop", 5), ("too brief", 5), ("server", 7)):
        with pytest.raises(Interrupted):
            train_on(machine, stop_at)
    record = train_on("server")
    assert record["hardware"] == "server"
    assert [(each["hardware"], each["until_step"]) for each in record["earlier_setups"]] == [("laptop", 4)]


def test_a_last_short_epoch_is_trained_and_validated(smoke, steps_taken):
    assert smoke().train("ProtoNet", steps=5).curve["step"].tolist() == [2, 4, 5]
    assert steps_taken == [0, 1, 2, 3, 4]


def test_untrained_is_where_training_starts(smoke):
    study = smoke()
    run = study.train("ProtoNet", learning_rate=1e-30, seed=3)
    start, end = (each.model().encoder.blocks[0].conv.weight for each in (study.untrained(run), run))
    assert torch.equal(start, end)
    assert study.untrained(run).config.variant == "untrained"


def test_a_run_neither_reads_nor_moves_the_callers_random_stream(smoke, tmp_path):
    state = torch.get_rng_state()
    study = smoke()
    first = study.train("ProtoNet")
    study.score(first, head="linear")
    assert torch.equal(torch.get_rng_state(), state)
    torch.manual_seed(99)
    assert smoke(results=tmp_path / "again").train("ProtoNet").record["weights"] == first.record["weights"]
    assert study.train("ProtoNet", seed=1).record["weights"] != first.record["weights"]


def test_divergence_is_an_error_and_leaves_no_run(smoke):
    study = smoke(learning_rate=1e30)
    with pytest.raises(FsdgError, match=r"diverged.*learning_rate"):
        study.train("ProtoNet")
    assert study.folder(study.configure("ProtoNet")).finished() is None
