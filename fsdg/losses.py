"""The papers' losses, as batch means.

They work in log space and at least float32, so they stay finite when a probability reaches 0 or 1.
"""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from fsdg.hardware import full_precision

SIMILARITIES: dict[str, Callable[[Tensor], Tensor]] = {
    "sigmoid": torch.sigmoid,
    "softmax": lambda scores: scores.softmax(-1),
    "raw": lambda scores: scores,
}


def one_hot_mse(scores: Tensor, labels: Tensor, similarity: str = "sigmoid") -> Tensor:
    """FUM's loss: a similarity made of `scores` [..., classes] against the one-hot `labels` [...]."""
    with full_precision(scores) as [scores]:
        truth = F.one_hot(labels, scores.shape[-1]).to(scores.dtype)
        return F.mse_loss(SIMILARITIES[similarity](scores), truth)


def reweighted_cross_entropy(
    logits: Tensor, prompter_logits: Tensor, labels: Tensor, lam: float = 0.4
) -> Tensor:
    """DSL's Eq. 3–4: −log(λ·P + (1 − λ)·P_prompter) where the prompter is right, and −log P elsewhere."""
    with full_precision(logits, prompter_logits.detach()) as [logits, prompter_logits]:
        learner = -F.cross_entropy(logits, labels, reduction="none")
        prompter = -F.cross_entropy(prompter_logits, labels, reduction="none")
        weights = [math.log(share) if share else -math.inf for share in (lam, 1 - lam)]
        mixed = torch.logaddexp(weights[0] + learner, weights[1] + prompter)
        return -torch.where(prompter_logits.argmax(-1) == labels, mixed, learner).mean()


def binary_kl(logits: Tensor, teacher_logits: Tensor, labels: Tensor, temperature: float = 1.25) -> Tensor:
    """DSL's Eq. 6: KL(teacher ‖ learner) over two outcomes, the true class and any other."""
    with full_precision(logits, teacher_logits.detach()) as [logits, teacher_logits]:
        return full_kl(
            _true_or_other(logits, labels), _true_or_other(teacher_logits / temperature, labels), 1
        )


def full_kl(logits: Tensor, teacher_logits: Tensor, temperature: float = 1.25) -> Tensor:
    """KL(teacher ‖ learner) over all classes. The temperature softens the teacher alone."""
    with full_precision(logits, teacher_logits.detach()) as [logits, teacher_logits]:
        teacher = (teacher_logits / temperature).log_softmax(-1)
        return F.kl_div(logits.log_softmax(-1), teacher, reduction="batchmean", log_target=True)


def _true_or_other(logits: Tensor, labels: Tensor) -> Tensor:
    """Two logits whose softmax is (P_y, 1 − P_y), with no subtraction from 1."""
    true = labels[:, None]
    others = logits.scatter(1, true, -torch.inf).logsumexp(1, keepdim=True)
    return torch.cat([logits.gather(1, true), others], dim=1)
