"""The one training loop: epochs, validation, the plateau schedule, checkpoints and resuming."""

import io
import math
import sys
import time
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from fsdg.errors import FsdgError
from fsdg.files import replacing
from fsdg.hardware import keep_freed_memory
from fsdg.progress import progress
from fsdg.samplers import generator
from fsdg.training.cuda_graph import stepper
from fsdg.training.scheme import Scheme

PATIENCE = 7  # validations with no gain before the rate falls


@dataclass
class History:
    step: int = 0
    seconds: float = 0.0
    curve: list[dict[str, float]] = field(default_factory=list)
    kept_step: int = 0  # the step whose weights the run ends with
    best_accuracy: float = -math.inf
    best_weights: dict[str, Tensor] = field(default_factory=dict)
    stale: int = 0  # validations since the last gain, or since the rate last fell
    setup: dict[str, Any] = field(default_factory=dict)  # the hardware and software of the latest steps
    earlier_setups: list[dict[str, Any]] = field(default_factory=list)


def train(
    scheme: Scheme, validate: Callable[[], float], checkpoint: Path, label: str, setup: dict[str, Any]
) -> History:
    """Train `scheme.model` in place, continuing from `checkpoint` if there is one.

    `validate` gives the model's accuracy on source validation classes.
    """
    config, model = scheme.config, scheme.model
    history = _resume(scheme, checkpoint)
    if history.step and history.setup != setup:
        history.earlier_setups.append({"until_step": history.step} | history.setup)
    history.setup = setup
    take_step = stepper(scheme)
    bar = progress(desc=label, total=config.steps, initial=history.step, unit="step")
    with bar, keep_freed_memory(), scheme.hardware.private_randomness():
        while history.step < config.steps:
            started = time.perf_counter()
            # Checkpoints fall between epochs, so dropout and noise resume with no saved random state.
            torch.manual_seed(int(generator(config.seed, "noise", history.step).integers(2**63)))
            model.train()
            steps = range(history.step, min(history.step + config.epoch, config.steps))
            losses = torch.empty(len(steps), device=scheme.hardware.device)
            for place, step in enumerate(steps):
                losses[place] = take_step(step)
                bar.update()
            history.step, loss = steps.stop, losses.mean().item()
            weights = torch.cat([value.flatten() for value in model.state_dict().values()])
            if not (math.isfinite(loss) and weights.isfinite().all()):
                raise FsdgError(
                    f"{label} diverged: its loss or weights were not finite by step {history.step}. "
                    "Lower `learning_rate`, or set `precision` to float32."
                )
            point = {"step": history.step, "loss": loss, "rate": scheme.optimizer.param_groups[0]["lr"]}
            point |= scheme.observe(history.step) | {"validation": validate()}
            _select(scheme, history, point["validation"])
            history.curve.append(point)
            history.seconds += time.perf_counter() - started
            bar.set_postfix(loss=f"{loss:.3f}", validation=f"{point['validation']:.1f}%", refresh=False)
            if history.step < config.steps:
                _save(scheme, history, checkpoint)
    if history.best_weights:
        model.load_state_dict(history.best_weights)
    return history


def _select(scheme: Scheme, history: History, accuracy: float) -> None:
    if not scheme.selects_on_validation:
        history.kept_step = history.step
    elif accuracy > history.best_accuracy:
        history.best_accuracy, history.kept_step, history.stale = accuracy, history.step, 0
        history.best_weights = {name: value.clone() for name, value in scheme.model.state_dict().items()}
    else:
        history.stale = (history.stale + 1) % PATIENCE
        if history.stale == 0:
            for group in scheme.optimizer.param_groups:
                group["lr"] *= scheme.config.plateau


def _save(scheme: Scheme, history: History, checkpoint: Path) -> None:
    # Through memory: writing to a file, torch turns a full disk or Ctrl-C into a RuntimeError.
    content = io.BytesIO()
    torch.save({"scheme": scheme.state_dict(), "history": vars(history)}, content)
    with replacing(checkpoint) as partial:
        partial.write_bytes(content.getbuffer())


def _resume(scheme: Scheme, checkpoint: Path) -> History:
    if not checkpoint.exists():
        return History()
    if not (content := verified(checkpoint.read_bytes())):
        print(f"{checkpoint} is damaged, so the run starts again.", file=sys.stderr)
        return History()
    state = torch.load(io.BytesIO(content), map_location=scheme.hardware.device, weights_only=True)
    scheme.load_state_dict(state["scheme"])
    return History(**state["history"])


def verified(checkpoint: bytes) -> bytes | None:
    """A copy that is safe to load, or None if it is damaged or holds more than tensors and plain values.

    torch checks no CRC and trusts the archive's headers, so the members are checked and packed afresh.
    """
    copy = io.BytesIO()
    try:
        with zipfile.ZipFile(io.BytesIO(checkpoint)) as original, zipfile.ZipFile(copy, "w") as fresh:
            for name in original.namelist():
                fresh.writestr(name, original.read(name))
        state = torch.load(io.BytesIO(copy.getvalue()), map_location="cpu", weights_only=True)
        return copy.getvalue() if state.keys() == {"scheme", "history"} else None
    except MemoryError:
        raise
    except Exception:  # each damaged field fails in its own way
        return None
