"""From a profile and a method's name to the run and the test that they mean."""

import math
from pathlib import Path
from typing import Any

from fsdg.data import test_split
from fsdg.data.catalog import CATALOG
from fsdg.errors import FsdgError, unknown
from fsdg.runs.config import RunConfig, Test
from fsdg.runs.methods import DOMAIN_SWITCH, MethodEntry, describe_method
from fsdg.runs.profiles import SETTINGS, Profile, plain

_DSL_BATCH = 128
_OF_A_TEST = ("target", "ways", "shots", "test_queries", "episodes", "test_seed", "precision")


def files_of(name: str) -> str:
    """Equal for two names of the same data set, such as `dogs` and `dogs-120`, or `a/b` and `a/b/`."""
    return CATALOG[name].folder if name in CATALOG else str(Path(name).expanduser().resolve())


def plan_run(
    profile: Profile,
    method: str | type,
    *,
    pretrain: str | None = None,
    multi_domain: bool = False,
    **settings: Any,
) -> RunConfig:
    """`settings` are fields of the profile, or options of the method.

    `pretrain` names the method that gives the first encoder. `multi_domain` adds
    the profile's domains to the sources of a method that would train on one.
    """
    options = {name: plain(settings.pop(name)) for name in sorted(settings) if name not in SETTINGS}
    pretraining_rate, profile = profile.learning_rate, profile.override(**settings)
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
    left_out = (files_of(profile.target), files_of(profile.source))
    tasks = {**entry.presets, **options}.get("tasks", 1)
    if type(tasks) is not int or tasks < 1:
        raise FsdgError(f"`tasks` must be a whole number, 1 or more, not {tasks!r}.")
    steps, epoch = _schedule(profile, entry, tasks)
    episodic = entry.batch is None
    source = (profile.source, *(name for name in others if files_of(name) not in left_out))
    first = plan_run(profile, pretrain, learning_rate=pretraining_rate) if pretrain else None
    if first and not set(first.source) <= set(source):  # a test leaves out only what `source` names
        raise FsdgError(
            f"{pretrain} trains on {', '.join(first.source)}. Set `multi_domain`, so that {method} does too."
        )
    return RunConfig(
        method=method,
        options=options,
        protocol=profile.protocol,
        backbone=profile.backbone,
        source=source,
        image_size=profile.image_size,
        augment=profile.augment,
        # Without episodes, these shape only the validation curve. Fixed, they let tests share the run.
        ways=profile.ways if episodic else min(5, profile.ways),
        shots=profile.shots if episodic else 1,
        queries=profile.queries,
        steps=steps,
        epoch=epoch,
        validation_episodes=profile.validation_episodes,
        learning_rate=profile.learning_rate,
        plateau=profile.plateau,
        seed=profile.seed,
        precision=profile.precision,
        pretrain=first,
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
    return epochs * 100, 100  # the test bed gives MAML as many updates as the others, of four episodes each


def plan_test(
    profile: Profile, config: RunConfig, *, split: str | None = None, head: str = "own", **settings: Any
) -> Test:
    """A data set that gives training classes, here or in DSL's other runs, is tested on its novel ones."""
    for name in settings.keys() - _OF_A_TEST:
        raise unknown("setting of a test", name, [*_OF_A_TEST, "split", "head"])
    if settings.get("target") is None and profile.target in config.source[1:]:
        raise FsdgError(
            f"This run trained on {profile.target!r}, the profile's target. Name the target to score."
        )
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
