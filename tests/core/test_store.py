import json
import os
from dataclasses import replace

import numpy as np
import pytest

from fsdg import FsdgError
from fsdg.runs import study as study_module
from fsdg.runs.methods import METHODS
from fsdg.runs.store import FORMAT
from fsdg.training.scheme import Scheme
from tests.core.trees import write_image, write_tree


def test_a_finished_run_and_its_score_are_returned(smoke, steps_taken, monkeypatch):
    run = smoke().train("FUM")
    score = smoke().score(run)
    monkeypatch.delattr(study_module, "evaluate")
    again = smoke().train("FUM(2, 2)", forget=True, learning_rate=0.001)
    assert again.record == run.record and smoke().score(again).record == score.record
    assert steps_taken == [0, 1, 2, 3]
    assert not run.folder.checkpoint.exists()


def test_every_setting_of_training_names_another_run(smoke):
    study = smoke(precision="float32")
    changes = {
        "source": "neon",
        "backbone": "resnet10",
        "image_size": 30,
        "augment": True,
        "ways": 4,
        "shots": 2,
    }
    changes |= {"queries": 2, "steps": 5, "epoch": 3, "learning_rate": 0.01, "plateau": 0.5, "seed": 1}
    changes |= {"validation_episodes": 3, "precision": "bfloat16", "pretrain": "ProtoNet", "dilation": 2}
    configs = [study.configure("FUM", **{name: value}) for name, value in changes.items()]
    configs += [study.configure(name) for name in ("FUM", "FUM(2,2,2)", "FUM(22)")]
    assert len({study.folder(config).path for config in configs}) == len(configs)


def test_every_setting_of_a_test_gives_another_score_without_training(smoke, steps_taken):
    study = smoke(precision="float32")
    run = study.train("ProtoNet")
    changes = {"target": "neon", "split": "val", "head": "linear", "ways": 4, "shots": 2, "episodes": 5}
    changes |= {"test_queries": 2, "test_seed": 1, "precision": "bfloat16"}
    scores = [study.score(run), *(study.score(run, **{name: value}) for name, value in changes.items())]
    assert len({score.record["name"] for score in scores}) == len(scores)
    assert smoke(precision="float32", target="neon", episodes=9).train("ProtoNet").name == run.name
    assert len(steps_taken) == 4


def test_one_batch_trained_run_serves_any_shots(smoke):
    assert smoke("dsl", shots=1).configure("DSL") == smoke("dsl", shots=5).configure("DSL")


def test_a_changed_image_is_never_stale(smoke, tmp_path, steps_taken):
    source, target = write_tree(tmp_path / "a"), write_tree(tmp_path / "b", classes=5)
    study, rng = smoke(source=source, target=target, image_size=16), np.random.default_rng(1)
    run = study.train("ProtoNet")
    score = study.score(run)
    write_image(tmp_path / "b/b00/0.png", rng)
    assert study.score(study.train("ProtoNet")).record["name"] != score.record["name"]
    os.utime(tmp_path / "a/a00/0.png", (1, 1))
    assert study.train("ProtoNet").name == run.name and len(steps_taken) == 4
    write_image(tmp_path / "a/a00/0.png", rng)
    assert study.train("ProtoNet").name != run.name and len(steps_taken) == 8


def test_a_new_revision_renames_its_runs_and_those_that_start_from_them(smoke, monkeypatch):
    study = smoke()

    def names():
        configs = (
            study.configure("ProtoNet"),
            study.configure("FUM", pretrain="ProtoNet"),
            study.configure("FUM"),
        )
        return np.array([study.folder(config).path.name for config in configs])

    before, entry = names(), METHODS["ProtoNet"]
    monkeypatch.setitem(METHODS, "ProtoNet", replace(entry, revision=entry.revision + 1))
    assert (names() != before).tolist() == [True, True, False]


def test_force_retrains_once_and_scores_follow_the_weights(smoke, steps_taken, monkeypatch):
    run = smoke().train("ProtoNet")
    score = smoke().score(run)
    inputs = Scheme.load
    monkeypatch.setattr(Scheme, "load", lambda *arguments: -inputs(*arguments))
    forced = smoke(force=True)
    again = forced.train("ProtoNet")
    assert forced.train("ProtoNet").record == again.record and len(steps_taken) == 8
    assert again.name == run.name
    assert forced.score(again).record["weights"] == again.record["weights"] != score.record["weights"]


def cut_short(content):
    return content[: len(content) // 2]


def overwritten_inside(content):
    middle = len(content) // 2
    return content[:middle] + bytes(4096) + content[middle + 4096 :]


DAMAGE = {
    "empty": lambda _: b"",
    "cut short": cut_short,
    "text": lambda _: b"hello\n",
    "hole": overwritten_inside,
}


@pytest.mark.parametrize(
    ("file", "damage"),
    [
        ("weights", cut_short),
        ("weights", overwritten_inside),
        ("record", cut_short),
        ("record", lambda _: b"{}"),
    ],
    ids=["short weights", "holed weights", "short record", "emptied record"],
)
def test_a_damaged_run_is_trained_again(smoke, steps_taken, file, damage):
    run = smoke().train("ProtoNet")
    path = getattr(run.folder, file)
    path.write_bytes(damage(path.read_bytes()))
    assert smoke().train("ProtoNet").record["weights"] == run.record["weights"] == run.folder.weights_digest()
    assert len(steps_taken) == 8


@pytest.fixture
def interrupted(smoke, monkeypatch):
    """The folder of a ProtoNet run that stopped after its first epoch."""
    step = Scheme.step
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Scheme, "step", lambda self, number: step(self, number) if number < 3 else 1 / 0)
        smoke().train("ProtoNet")
    return smoke().folder(smoke().configure("ProtoNet"))


@pytest.mark.parametrize(("force", "steps"), [(False, [2, 3]), (True, [0, 1, 2, 3])])
def test_an_interrupted_run_continues_unless_forced(smoke, interrupted, steps_taken, force, steps):
    smoke(force=force).train("ProtoNet")
    assert steps_taken == steps


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_checkpoint_starts_the_run_again(smoke, interrupted, steps_taken, capsys, damage):
    interrupted.checkpoint.write_bytes(DAMAGE[damage](interrupted.checkpoint.read_bytes()))
    smoke().train("ProtoNet")
    assert steps_taken == [0, 1, 2, 3]
    assert "damaged" in capsys.readouterr().err


def test_a_damaged_score_is_measured_again(smoke):
    study = smoke()
    score = study.score(study.train("ProtoNet"))
    score.run.folder.score(score.record["name"]).write_text('{"format": 1, "corr')
    assert study.score(score.run).record["correct"] == score.record["correct"]


def test_a_newer_format_is_refused_and_left_alone(smoke):
    run = smoke().train("ProtoNet")
    newer = json.dumps(run.record | {"format": FORMAT + 1})
    run.folder.record.write_text(newer)
    with pytest.raises(FsdgError, match="Upgrade fsdg"):
        smoke(force=True).train("ProtoNet")
    assert run.folder.record.read_text() == newer
