"""From a configuration to its model and its scheme."""

import inspect
from dataclasses import replace
from importlib import import_module
from typing import Any

import torch

from fsdg.data import ImageSet
from fsdg.errors import FsdgError, unknown
from fsdg.hardware import Hardware
from fsdg.models import Method
from fsdg.models.backbones import Backbone
from fsdg.runs.config import RunConfig
from fsdg.runs.profiles import SETTINGS
from fsdg.training.scheme import Scheme

_FROM_THE_RUN = ("backbone", "image_size", "ways", "shots", "classes")  # given to a model that asks for them


def _classes(config: RunConfig) -> tuple[Any, Any]:
    def find(package: str, part: str | type) -> type:
        if isinstance(part, type):
            return part
        file, name = part.split(":")
        return getattr(import_module(f"fsdg.{package}.{file}"), name)

    return find("models", config.entry.model), find("training", config.entry.scheme)


def _defaults(cls: type) -> dict[str, Any]:
    """The options of a model or a scheme: its arguments that have defaults."""
    arguments = inspect.signature(cls).parameters.values()
    return {each.name: each.default for each in arguments if each.default is not each.empty}


def settle(config: RunConfig, hardware: Hardware) -> RunConfig:
    """Check the options and drop those at their defaults, so that equal runs have equal names."""
    model, scheme = _classes(config)
    if not issubclass(model, Method):
        raise FsdgError(f"{config.label} must be a subclass of fsdg.models.Method.")
    known = {
        name: value
        for name, value in (_defaults(model) | _defaults(scheme)).items()
        if name not in _FROM_THE_RUN
    }
    options = {}
    for name, value in config.options.items():
        if name not in known:
            raise unknown(f"option of {config.label}", name, [*known, *SETTINGS])
        default = known[name]
        value = float(value) if type(default) is float and type(value) is int else value
        if type(default) in (bool, int, float, str) and type(value) is not type(default):
            raise FsdgError(f"`{name}` must be of the same kind as its default, {default!r}, not {value!r}.")
        if value != default:
            options[name] = value
    pretrain = config.pretrain and settle(config.pretrain, hardware)
    return replace(config, options=options, precision=hardware.precision, pretrain=pretrain)


def _options(config: RunConfig, cls: type) -> dict[str, Any]:
    chosen = {**config.entry.presets, **config.options}
    return {name: chosen[name] for name in _defaults(cls) if name in chosen}


def build_model(config: RunConfig, classes: int, hardware: Hardware) -> Method:
    """The untrained model for `classes` training classes. Its weights depend on the seed alone."""
    model, _ = _classes(config)
    offered = vars(config) | {"classes": classes}
    asked = {name: offered[name] for name in _FROM_THE_RUN if name in inspect.signature(model).parameters}
    with hardware.private_randomness():
        torch.manual_seed(config.seed)
        built = model(**asked, **_options(config, model))
    if isinstance(built.encoder, Backbone):
        built.encoder.side(config.image_size)  # refuses images that are too small
    return built.to(hardware.device)


def build_scheme(config: RunConfig, domains: list[ImageSet], hardware: Hardware) -> Scheme:
    _, scheme = _classes(config)
    model = build_model(config, sum(len(domain.classes) for domain in domains), hardware)
    return scheme(model, domains, config, hardware, **_options(config, scheme))
