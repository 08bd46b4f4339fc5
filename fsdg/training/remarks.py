"""Measures DSL's Remarks 1 and 3 (its Fig. 3) as training goes.

Remark 1: on the domain that comes next, the prompter is surer of the truth than the learner.
Remark 3: the learner beats the teacher on the domain it has just seen, and loses on the earlier ones.
All three models see the same fresh batches, with batch norm in the same mode.
"""

from collections import defaultdict
from statistics import fmean
from typing import TYPE_CHECKING

from fsdg.training.snapshots import float_state

if TYPE_CHECKING:
    from fsdg.training.domain_switch import DomainSwitch


def measure_remarks(scheme: "DomainSwitch", step: int) -> dict[str, float]:
    """Columns `{learner,prompter,teacher}_{next,latest,former}_{accuracy,probability}`, in percent."""
    snapshots = scheme.snapshots
    if snapshots is None or not snapshots.ready:
        return {}
    models = {
        "learner": float_state(scheme.model),
        "prompter": snapshots.prompter(),
        "teacher": snapshots.teacher(),
    }
    measured = defaultdict(list)
    for ahead in range(snapshots.domains):
        images, labels = scheme.inputs(step + ahead, "remarks")
        truth = labels[scheme.half :]
        places = ["latest" if ahead == snapshots.domains - 1 else "former", *["next"] * (ahead == 0)]
        for name, weights in models.items():
            with scheme.hardware.autocast():
                logits = scheme.recall(weights, images, labels)
            accuracy = (logits.argmax(1) == truth).float().mean().item()
            probability = logits.softmax(1).gather(1, truth[:, None]).mean().item()
            for place in places:
                measured[f"{name}_{place}_accuracy"].append(100 * accuracy)
                measured[f"{name}_{place}_probability"].append(100 * probability)
    return {column: fmean(values) for column, values in measured.items()}
