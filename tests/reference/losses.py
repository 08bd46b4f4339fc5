"""DSL's losses (Hu et al., 2022) on probabilities, as printed. Each returns the batch mean."""

import torch


def true_class(probabilities, labels):
    return probabilities[torch.arange(len(labels)), labels]


def reweighted_cross_entropy(logits, prompter_logits, labels, lam=0.4):
    learner = true_class(logits.softmax(dim=1), labels)
    prompter = true_class(prompter_logits.softmax(dim=1), labels)
    prompter_is_right = prompter_logits.argmax(dim=1) == labels
    mixed = torch.where(prompter_is_right, lam * learner + (1 - lam) * prompter, learner)  # Eq. 3
    return -mixed.log().mean()  # Eq. 4


def binary_kl(logits, teacher_logits, labels, temperature=1.25):
    p = true_class(logits.softmax(dim=1), labels)
    t = true_class((teacher_logits / temperature).softmax(dim=1), labels)
    return (t * (t / p).log() + (1 - t) * ((1 - t) / (1 - p)).log()).mean()  # Eq. 6


def full_kl(logits, teacher_logits, temperature=1.25):
    p = logits.softmax(dim=1)
    t = (teacher_logits / temperature).softmax(dim=1)
    return (t * (t / p).log()).sum(dim=1).mean()
