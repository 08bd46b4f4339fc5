"""A run and a test as values: everything that their results depend on, apart from the data and the code."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

from fsdg.runs.methods import MethodEntry, describe_method


@dataclass(frozen=True)
class RunConfig:
    method: str | type  # a name in `fsdg.runs.methods`, or a subclass of `Method`
    options: Mapping[str, Any]  # the method's own, where they differ from its defaults
    protocol: str  # whose test bed: "fum" or "dsl"
    backbone: str
    source: tuple[str, ...]  # the first also gives the validation classes
    image_size: int
    augment: bool
    ways: int
    shots: int
    queries: int
    steps: int
    epoch: int
    validation_episodes: int
    learning_rate: float
    plateau: float
    seed: int
    precision: str
    pretrain: "RunConfig | None" = None  # the run whose encoder this one starts from

    @property
    def entry(self) -> MethodEntry:
        return describe_method(self.method, self.protocol)

    @property
    def label(self) -> str:
        return self.method if isinstance(self.method, str) else self.method.__name__

    @property
    def variant(self) -> str:
        """How it differs from the method's default form: empty if it does not."""
        words = [f"{name}={value}" for name, value in sorted(self.options.items())]
        if self.pretrain and self.pretrain.label != self.entry.pretrain:
            words.append(f"pretrain={self.pretrain.label}")
        return ", ".join(words + ["untrained"] * (self.steps == 0))

    def describe(self) -> dict[str, Any]:
        """As JSON holds it, with the revision of the method's arithmetic."""
        plain = {field.name: getattr(self, field.name) for field in fields(self)}
        return plain | {
            "method": self.label,
            "revision": self.entry.revision,
            "options": dict(self.options),
            "source": list(self.source),
            "pretrain": self.pretrain and self.pretrain.describe(),
        }

    @classmethod
    def described_by(cls, description: Mapping[str, Any]) -> "RunConfig":
        """The inverse of `describe`, for a built-in method."""
        plain = {field.name: description[field.name] for field in fields(cls)}
        plain["source"] = tuple(plain["source"])
        plain["pretrain"] = plain["pretrain"] and cls.described_by(plain["pretrain"])
        return cls(**plain)


@dataclass(frozen=True)
class Test:
    __test__ = False  # not for pytest to collect

    target: str
    split: str
    ways: int
    shots: int
    queries: int
    episodes: int
    seed: int
    head: str = "own"

    def describe(self) -> dict[str, Any]:
        return asdict(self)
