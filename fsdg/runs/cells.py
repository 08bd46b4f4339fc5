"""From a table and a profile to the run and the test behind each cell. Needs no torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fsdg.data.catalog import BUILT_IN, CATALOG
from fsdg.errors import FsdgError
from fsdg.runs.config import RunConfig, Test
from fsdg.runs.experiments import Column, Experiment, Row
from fsdg.runs.planning import files_of, plan_run, plan_test
from fsdg.runs.profiles import SETTINGS, Profile, get_profile

_SPELLINGS = {name: name.title().replace("Pacs/", "PACS ").replace("_", " ") for name in CATALOG} | {
    "mini": "miniImageNet",
    "cub": "CUB",
}


@dataclass(frozen=True, eq=False)
class Cell:
    experiment: Experiment
    row: Row
    column: Column
    config: RunConfig
    test: Test

    @cached_property
    def in_paper(self) -> "Cell":
        """The same cell under the paper's own protocol."""
        return self.under("paper")

    def under(self, profile: str) -> "Cell":
        plain = _for_table(self.experiment, get_profile(profile, self.experiment.protocol))
        return _plan(self.experiment, self.row, self.column, plain)

    @property
    def departure(self) -> str:
        """Why its score cannot be set against the published one. Empty if it can."""
        paper = self.in_paper
        if self.test.target != paper.test.target:
            return "stand-in"
        if self.config.source != paper.config.source:
            return "stand-in source"
        return "" if self.test.ways == paper.test.ways else f"{self.test.ways}-way"

    @property
    def scenario(self) -> str:
        """As the papers head their columns. DSL's name the target alone, since its rows differ in sources."""
        names = [self.config.source[0]] * (self.config.protocol == "fum") + [self.test.target]
        scenario = "→".join(_SPELLINGS.get(name, name) for name in dict.fromkeys(names))
        return f"{scenario} ({self.departure})" if self.departure else scenario

    @property
    def heading(self) -> tuple[str, str]:
        """The column that it stands in: the paper's, or one of its own."""
        group = self.column.group
        both = group and self.departure
        return f"{group}: {self.scenario}" if both else group or self.scenario, self.column.label

    @property
    def published(self) -> str:
        return "" if self.departure else self.row.published[self.experiment.columns.index(self.column)]

    @property
    def published_mean(self) -> float | None:
        return float(self.published.partition("±")[0]) if self.published else None


def plan_cells(experiment: Experiment, profile: Profile) -> list[Cell]:
    """Row by row, without the rows that are only quoted."""
    profile = _for_table(experiment, profile)
    rows = [row for row in experiment.rows if not row.quoted]
    return [_plan(experiment, row, column, profile) for row in rows for column in experiment.columns]


def overridden(profile: Profile) -> set[str]:
    """The fields that the user has changed."""
    plain = get_profile(profile.name, profile.protocol)
    return {name for name in SETTINGS if getattr(profile, name) != getattr(plain, name)}


def describe_run(config: RunConfig) -> str:
    variant = f" [{config.variant}]" if config.variant else ""
    shots = f", {config.shots}-shot" if config.entry.batch is None else ""
    augmented = ", augmented" * config.augment
    return f"{config.label}{variant} on {'+'.join(config.source)}, {config.backbone}{shots}{augmented}"


def _for_table(experiment: Experiment, profile: Profile) -> Profile:
    """With the paper's domains, for stand-ins to replace, and the table's scale. The user's choices stay."""
    real = get_profile(profile.name, profile.protocol).source not in BUILT_IN
    wanted = {
        "domains": get_profile("paper", profile.protocol).domains,
        **(experiment.at_full_scale if real else {}),
    }
    return profile.override(**{name: wanted[name] for name in wanted.keys() - overridden(profile)})


def _plan(experiment: Experiment, row: Row, column: Column, profile: Profile) -> Cell:
    settings = {**column.settings, **row.settings}
    source, target = settings.pop("source"), settings.pop("target")
    scored_on, domains = settings.pop("scored_on", target), settings.pop("domains", profile.domains)
    actual = _stand_ins([source, target, scored_on, *domains], profile.stand_ins, experiment.name)
    of_test: dict[str, Any] = {name: settings.pop(name) for name in ("split", "head") if name in settings}
    profile = profile.override(
        source=actual[source],
        target=actual[target],
        domains=[actual[name] for name in domains],
        shots=settings.pop("shots"),
    )
    config = plan_run(profile, row.method, **settings)
    test = plan_test(profile, config, target=actual[scored_on], **of_test)
    return Cell(experiment, row, column, config, test)


def _stand_ins(names: list[str], stand_ins: Mapping[str, str], table: str) -> dict[str, str]:
    """The data set for each name. Two on one would shorten a round, or put the target into training."""
    actual = {name: stand_ins.get(name, name) for name in names}
    meant: dict[str, str] = {}
    for name in actual:
        if (other := meant.setdefault(files_of(actual[name]), name)) != name:
            raise FsdgError(
                f"In {table}, {actual[name]!r} would be both {other!r} and {name!r}. "
                "Give each a data set of its own in `stand_ins`."
            )
    return actual
