"""The scales at which the study runs. Each paper has its own test bed, so a profile has a form for each."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from fsdg.errors import FsdgError, unknown


@dataclass(frozen=True)
class Profile:
    """The defaults are the FUM paper's protocol. docs/running.md explains each field."""

    name: str = "paper"
    protocol: str = "fum"
    source: str = "mini"
    target: str = "cub"
    domains: tuple[str, ...] = ()  # DSL's four. The target is left out of training
    stand_ins: Mapping[str, str] = field(default_factory=dict)  # for the data sets that a table names
    backbone: str = "conv4"
    image_size: int = 84
    augment: bool = False
    ways: int = 5
    shots: int = 1
    queries: int = 16
    steps: int | None = None  # the budget, in FUM's episodes or DSL's steps. None is the paper's schedule
    epoch: int = 100  # of that budget, between validations and checkpoints
    learning_rate: float = 1e-3
    plateau: float = 0.9
    seed: int = 0
    validation_episodes: int = 100
    episodes: int = 600
    test_queries: int = 15
    test_seed: int = 0
    device: str = "auto"
    precision: str = "auto"
    cuda_tuning: bool = False

    def override(self, **settings: Any) -> "Profile":
        """With `settings` in place of its own. None keeps a field as it is."""
        for name in settings.keys() - SETTINGS.keys():
            raise unknown("setting", name, SETTINGS)
        changes = {
            name: _checked(name, plain(value)) for name, value in settings.items() if value is not None
        }
        if "stand_ins" in changes:
            changes["stand_ins"] = {**self.stand_ins, **changes["stand_ins"]}
        return replace(self, **changes)


SETTINGS = {each.name: each.type for each in fields(Profile) if each.name not in ("name", "protocol")}

_GLYPH_DOMAINS = ("chalk", "neon", "stamp", "mosaic")
_GLYPHS = {
    "source": "print",
    "target": "chalk",
    "image_size": 32,
    "stand_ins": {"mini": "print", "dogs-120": "mosaic"}
    | dict(zip(("cub", "cars", "places", "plantae"), _GLYPH_DOMAINS, strict=True))
    | dict(zip(("real", "painting", "infograph", "clipart"), _GLYPH_DOMAINS, strict=True))
    | dict(
        zip(("pacs/photo", "pacs/art_painting", "pacs/cartoon", "pacs/sketch"), _GLYPH_DOMAINS, strict=True)
    )
    | {"flowers": "stamp", "dogs": "mosaic"},
}
_SMOKE = _GLYPHS | {
    "steps": 4,
    "epoch": 2,
    "validation_episodes": 2,
    "episodes": 4,
    "queries": 3,
    "test_queries": 3,
}
_DEMO = _GLYPHS | {"epoch": 100, "validation_episodes": 50, "episodes": 300}
_DSL = {
    "protocol": "dsl",
    "domains": ("cub", "cars", "places", "plantae"),
    "backbone": "resnet10",
    "image_size": 224,
    "augment": True,
    "epoch": 600,
    "plateau": 1.0,
    "episodes": 1000,
}
_LAPTOP_DSL = {
    "domains": ("cub", "cars", "flowers", "dogs"),
    "stand_ins": {"places": "flowers", "plantae": "dogs"},
    "image_size": 84,
}
PROFILES: dict[str, dict[str, dict[str, Any]]] = {
    "smoke": {"fum": _SMOKE, "dsl": _DSL | _SMOKE | {"domains": _GLYPH_DOMAINS, "backbone": "conv4"}},
    "demo": {
        "fum": _DEMO | {"steps": 1200},
        # Glyphs are not the same when flipped or cropped, and Conv-4 learns them in a minute.
        "dsl": _DSL
        | _DEMO
        | {"domains": _GLYPH_DOMAINS, "steps": 600, "backbone": "conv4", "augment": False},
    },
    "laptop": {
        "fum": {"steps": 8000, "epoch": 250},
        "dsl": _DSL | _LAPTOP_DSL | {"steps": 5000, "epoch": 250},
    },
    "paper": {"fum": {}, "dsl": _DSL},
}


def get_profile(name: str, protocol: str = "fum") -> Profile:
    if name not in PROFILES:
        raise unknown("profile", name, PROFILES)
    if protocol not in PROFILES[name]:
        raise unknown("protocol", protocol, PROFILES[name])
    return Profile(name, **PROFILES[name][protocol])


def plain(value: Any) -> Any:
    """A NumPy number as Python's own, so that a sweep over `np.linspace` works."""
    return value.item() if getattr(value, "shape", None) == () else value


def _checked(name: str, value: Any) -> Any:
    """Commands give lists as `a,b` and stand-ins as `cub=DIR,cars=DIR`."""
    kind = SETTINGS[name]
    if name == "domains":
        items = value.split(",") if isinstance(value, str) else value
        return tuple(str(item).strip() for item in items)
    if name == "stand_ins":
        pairs = (
            value.items()
            if isinstance(value, Mapping)
            else [pair.split("=", 1) for pair in str(value).split(",")]
        )
        if all(len(pair) == 2 for pair in pairs):
            return {old.strip(): str(new).strip() for old, new in pairs}
        expected = "pairs such as places=my_folder"
    elif kind is str:
        if isinstance(value, str | Path):
            return str(value)
        expected = "a name"
    elif kind is bool:
        if isinstance(value, bool):
            return value
        expected = "True or False"
    elif kind is float:
        if type(value) in (int, float) and 0 < value < float("inf"):
            return float(value)
        expected = "a number above 0"
    else:
        least = {"steps": 0, "seed": 0, "test_seed": 0, "ways": 2, "episodes": 2}.get(name, 1)
        if type(value) is int and value >= least:
            return value
        expected = f"a whole number, {least} or more"
    raise FsdgError(f"`{name}` must be {expected}, not {value!r}.")
