"""From a profile and a method's name to the run and the test that they mean."""

import math
from typing import Any

from fsdg.data import test_split
from fsdg.errors import FsdgError
from fsdg.runs.config import RunConfig, Test
from fsdg.runs.methods import DOMAIN_SWITCH, MethodEntry, describe_method
from fsdg.runs.profiles import SETTINGS, Profile

_DSL_BATCH = 128


def plan_run(
    profile: Profile,
    method: str | type,
    *,
    pretrain: str | None = None,
    multi_domain: bool = False,
    **settings: Any,
) -> RunConfig:
    """`settings` are fields of the profile, or options of the method.

    `pretrain` names the method that gives the first encoder, from the source alone. `multi_domain` adds
    the profile's domains to the sources of a method that would train on one.
    """
    options = {name: settings.pop(name) for name in sorted(settings) if name not in SETTINGS}
    profile = profile.override(**settings)
    if isinstance(method, str):
        method = "FUM(2,2)" if method == "FUM" else method.replace(" ", "")
    entry = describe_method(method, profile.protocol)
    pretrain = pretrain or entry.pretrain
    for name in options.keys() & entry.presets.keys():
        raise FsdgError(
            f"The name {method} fixes `{name}`. Choose another method, as docs/methods.md lists them."
        )
    if pretrain and profile.steps is not None:  # the two stages share one budget
        profile = profile.override(steps=-(-profile.steps // 2))
    others = profile.domains if entry.multi_domain or multi_domain else ()
    steps, epoch = _schedule(profile, entry, {**entry.presets, **options}.get("tasks", 1))
    episodic = entry.batch is None
    return RunConfig(
        method=method,
        options=options,
        protocol=profile.protocol,
        backbone=profile.backbone,
        source=(profile.source, *(name for name in others if name not in (profile.target, profile.source))),
        image_size=profile.image_size,
        augment=profile.augment,
        # Without episodes, these shape only the validation curve. One run then serves every test.
        ways=profile.ways if episodic else 5,
        shots=profile.shots if episodic else 1,
        queries=profile.queries,
        steps=steps,
        epoch=epoch,
        validation_episodes=profile.validation_episodes,
        learning_rate=profile.learning_rate,
        plateau=profile.plateau,
        seed=profile.seed,
        precision=profile.precision,
        pretrain=plan_run(profile, pretrain) if pretrain else None,
    )


def _schedule(profile: Profile, entry: MethodEntry, tasks: int) -> tuple[int, int]:
    """Steps in all, and in an epoch. Under a budget, every method sees as many images."""
    episode = profile.ways * (profile.shots + profile.queries)
    if entry.scheme == DOMAIN_SWITCH:
        return 400 * 600 if profile.steps is None else profile.steps, profile.epoch
    if profile.steps is not None:
        ratio = (_DSL_BATCH if profile.protocol == "dsl" else episode) / (entry.batch or episode * tasks)
        return math.ceil(profile.steps * ratio), math.ceil(profile.epoch * ratio)
    if entry.batch:
        # 200 passes over CUB's base classes, or 400 over miniImageNet's. Other sources get the latter.
        passes, images = (200, 5885) if profile.source == "cub" else (400, 38_400)
        return passes * (images // entry.batch), images // entry.batch
    epochs = 600 if profile.protocol == "fum" and profile.shots == 1 else 400
    return epochs * 100 // tasks, max(1, 100 // tasks)


def plan_test(
    profile: Profile, config: RunConfig, *, split: str | None = None, head: str = "own", **settings: Any
) -> Test:
    """A data set that gives training classes, here or in DSL's other runs, is tested on its novel ones."""
    profile = profile.override(**({"shots": config.shots} if config.entry.batch is None else {}) | settings)
    target = profile.target
    split = split or ("novel" if target in (*config.source, *profile.domains) else test_split(target))
    return Test(
        target,
        split,
        profile.ways,
        profile.shots,
        profile.test_queries,
        profile.episodes,
        profile.test_seed,
        head,
    )
