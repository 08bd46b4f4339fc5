import pytest
import torch

from fsdg.training.scheme import Scheme


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def steps_taken(monkeypatch):
    """The number of every training step that this process takes."""
    taken, step = [], Scheme.step

    def counted(self, number):
        taken.append(number)
        return step(self, number)

    monkeypatch.setattr(Scheme, "step", counted)
    return taken
