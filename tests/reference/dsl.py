"""One step of domain-switch learning (Hu et al., 2022), with whole copies of the model as its memory."""

import copy

import torch
from torch import nn
from torch.nn import functional as F

from tests.reference import losses


class Trainer:
    """`encoder` gives `width` features an image; `domains` is M, the number of switchable domains.

    `owners`, the domain of each class, gives each domain its own head.
    """

    def __init__(
        self,
        encoder,
        width,
        classes,
        domains,
        lam=0.4,
        alpha=0.7,
        temperature=1.25,
        prompter=True,
        teacher=True,
        divergence="binary",
        teacher_rounds=1,
        batch_statistics=False,
        owners=None,
        learning_rate=1e-3,
    ):
        self.model = nn.Sequential(encoder, nn.Flatten(), nn.Linear(width, classes))
        self.optimizer = torch.optim.Adam(self.model.parameters(), lr=learning_rate)
        self.domains, self.lam, self.alpha, self.temperature = domains, lam, alpha, temperature
        self.use_prompter, self.use_teacher, self.divergence = prompter, teacher, divergence
        self.teacher_rounds, self.batch_statistics = teacher_rounds, batch_statistics
        self.owners = owners
        self.helper = copy.deepcopy(self.model)
        self.snapshots = []  # the model after each of the latest steps, oldest first

    def prompter(self):
        """The model as it was just after it last learnt from the current domain."""
        return self.snapshots[-self.domains]

    def teacher(self):
        """Eq. 5."""
        return {
            name: torch.stack([snapshot[name] for snapshot in self.snapshots]).mean(dim=0)
            if value.is_floating_point()
            else value
            for name, value in self.snapshots[-1].items()
        }

    @torch.no_grad()
    def helper_logits(self, weights, images):
        """What a past model says of the batch's second half."""
        half = len(images) // 2
        self.helper.load_state_dict(weights)
        self.helper.train(self.batch_statistics)
        return self.helper(images)[half:] if self.batch_statistics else self.helper(images[half:])

    def mean(self, loss, labels, *logits):
        """`loss(*logits, labels)`. With a head a domain, each image meets its own domain's classes alone."""
        if self.owners is None:
            return loss(*logits, labels)
        values = []
        for i, label in enumerate(labels):
            own = self.owners == self.owners[label]
            values.append(loss(*(each[i, own][None] for each in logits), own[:label].sum()[None]))
        return torch.stack(values).mean()

    def reweighted(self, logits, prompts, labels):
        return losses.reweighted_cross_entropy(logits, prompts, labels, self.lam)

    def distance(self, logits, lessons, labels):
        if self.divergence == "binary":
            return losses.binary_kl(logits, lessons, labels, self.temperature)
        return losses.full_kl(logits, lessons, self.temperature)

    def loss(self, images, labels):
        half = len(images) // 2
        logits = self.model.train()(images)
        basic = self.mean(F.cross_entropy, labels[:half], logits[:half])  # Eq. 1
        logits, labels = logits[half:], labels[half:]
        first_round = len(self.snapshots) < self.domains

        if self.use_prompter and not first_round:
            fit = self.mean(self.reweighted, labels, logits, self.helper_logits(self.prompter(), images))
        else:
            fit = self.mean(F.cross_entropy, labels, logits)
        if not self.use_teacher or first_round:
            return basic + fit
        memory = self.mean(self.distance, labels, logits, self.helper_logits(self.teacher(), images))
        return basic + self.alpha * fit + (1 - self.alpha) * memory  # Eq. 7

    def step(self, images, labels):
        """`images` is a compound batch: the basic set's half, then the current domain's."""
        loss = self.loss(images, labels)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        self.snapshots.append(copy.deepcopy(self.model.state_dict()))
        self.snapshots = self.snapshots[-self.domains * self.teacher_rounds :]
        return loss.item()
