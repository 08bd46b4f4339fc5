"""Means with 95% intervals."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Estimate:
    """A mean over episodes, with the test bed's interval: 1.96·σ/√n on each side."""

    mean: float
    ci95: float

    @classmethod
    def of(cls, values: np.ndarray) -> "Estimate":
        return cls(float(values.mean()), float(1.96 * values.std() / np.sqrt(len(values))))

    @property
    def low(self) -> float:
        return self.mean - self.ci95

    @property
    def high(self) -> float:
        return self.mean + self.ci95

    def __format__(self, spec: str) -> str:
        return f"{self.mean:{spec or '.2f'}} ± {self.ci95:{spec.lstrip('+') or '.2f'}}"

    def __repr__(self) -> str:
        return format(self)
