"""Every method that can be trained by name. Reading this list does not import torch."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from fsdg.errors import unknown
from fsdg.files import digest
from fsdg.runs.source import user_source


@dataclass(frozen=True)
class MethodEntry:
    model: str | type  # "file:Class" in fsdg.models
    scheme: str | type = "episodic:Episodic"  # likewise in fsdg.training
    revision: int | str = 1  # raise it when the arithmetic changes, so that stored runs are not reused
    presets: Mapping[str, Any] = field(default_factory=dict)  # the options that the name stands for
    batch: int | None = None  # images a step, if it trains on batches and not on episodes
    multi_domain: bool = False  # whether it trains on the profile's `domains` too


def _domain_scheme(**presets: Any) -> MethodEntry:
    multi_domain = presets.get("schedule") != "single"
    return MethodEntry(
        "classifier:Classifier", DOMAIN_SWITCH, 1, presets, 64 + 64 * multi_domain, multi_domain
    )


DOMAIN_SWITCH = "domain_switch:DomainSwitch"
METHODS = {
    "FUM(2,2)": MethodEntry("fum:FUM"),  # and any other filter sizes
    "ProtoNet": MethodEntry("protonet:ProtoNet"),
    "single": _domain_scheme(schedule="single", prompter=False, teacher=False),
    "domain-mix": _domain_scheme(schedule="mix", prompter=False, teacher=False),
    "domain-switch": _domain_scheme(prompter=False, teacher=False),
    "DSL": _domain_scheme(schedule="switch"),
}


def describe_method(method: str | type) -> MethodEntry:
    if isinstance(method, type):
        scheme = getattr(method, "scheme", MethodEntry.scheme)
        # The package's own code counts by its revisions, since its comments may change freely.
        built_in = max(int(entry.revision) for entry in METHODS.values())
        revision = digest([user_source(method, scheme), built_in])
        return MethodEntry(method, scheme, revision, batch=getattr(method, "batch", None))
    if sizes := re.fullmatch(r"FUM\((\d+(?:,\d+)*)\)", method):
        return replace(METHODS["FUM(2,2)"], presets={"filter_sizes": tuple(map(int, sizes[1].split(",")))})
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    return METHODS[method]
