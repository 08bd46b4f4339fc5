"""The notes under a table or a figure: what its marks mean, and how our runs differ from the paper's."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count

from fsdg.runs.cells import overridden
from fsdg.runs.experiments import Experiment
from fsdg.runs.outcomes import NOT_RUN, Outcome
from fsdg.runs.profiles import Profile

_LEAKS = {
    "query_statistics": "batch norm's statistics include the queries",
    "label_leak": "each graph holds exactly one query of each true class",
}
_OF_THE_RUN = ("image_size", "backbone", "augment", "queries", "learning_rate", "plateau")


def budget(outcome: Outcome) -> str:
    """How much work stands behind a score, and every setting in which it departs from the paper."""
    run, test, paper = outcome.runs[0], outcome.scores[0]["test"], outcome.cell.in_paper
    config, seeds = run["config"], len(outcome.runs)
    steps = f"{config['steps']:,} steps"
    if config["pretrain"]:
        steps += f" after {config['pretrain']['steps']:,} of pre-training"
    if (share := outcome.budget_share) < 1:
        steps += f" (a short run, {100 * share:.3g}% of the profile's budget)"
    parts = [
        f"Profile {run['profile']}",
        steps + " (the paper's schedule)" * (config["steps"] == paper.config.steps),
        f"{config['image_size']} px",
        f"{test['episodes']:,} test episodes",
        f"mean of {seeds} seeds" if seeds > 1 else "1 seed",
    ]
    pairs = {name: (config[name], getattr(paper.config, name)) for name in _OF_THE_RUN} | {
        f"test {name}": (test[name], getattr(paper.test, name)) for name in ("episodes", "queries")
    }
    theirs = [f"{name} {their} (ours {our})" for name, (our, their) in pairs.items() if our != their]
    return ", ".join(parts) + "." + (f" The paper has {', '.join(theirs)}." if theirs else "")


def budget_letters(outcomes: Sequence[Outcome]) -> dict[str, str]:
    """A letter for each budget, if there are several."""
    budgets = list(dict.fromkeys(budget(each) for each in outcomes if each.scores))
    if len(budgets) == 1:
        return {budgets[0]: ""}
    letters = (chr(ord("a") + number % 26) * (1 + number // 26) for number in count())
    return dict(zip(budgets, letters, strict=False))


def notes(experiment: Experiment, outcomes: Sequence[Outcome]) -> list[str]:
    scored = [each for each in outcomes if each.scores]
    lines = [*experiment.notes, *_marks(experiment), *_stand_ins(outcomes)]
    for text, letter in budget_letters(outcomes).items():
        if letter and experiment.plot:  # a figure has no place for letters
            cells = (each.cell for each in scored if budget(each) == text)
            letter = "; ".join(f"{cell.row.label} at {cell.column.label}" for cell in cells)
        lines.append(f"({letter}) {text}" if letter else text)
    if any(each.runs[0]["config"]["steps"] != each.cell.in_paper.config.steps for each in scored):
        lines.append(experiment.schedule)
    if any(len(each.runs) > 1 for each in scored):
        lines.append("Our intervals are over test episodes. They leave out the spread between seeds.")
    if differences := data_differences(scored):
        lines.append(f"Our data differs from the paper's. {' '.join(differences)}")
    if any(each.status == NOT_RUN for each in outcomes):
        lines.append(
            f"A result that says 'not run' has not been recorded. "
            f"To run it: fsdg run {experiment.name} --profile paper --data-root DIR"
        )
    problems = (f"{each.status.capitalize()}: {problem}" for each in outcomes for problem in each.problems)
    return [*lines, *dict.fromkeys(problems)]


def ignored_settings(experiment: Experiment, profile: Profile) -> list[str]:
    """A note for the user's settings that the table's own take the place of."""
    fixed = {name for column in experiment.columns for name in column.settings}
    fixed |= {name for row in experiment.rows for name in row.settings}
    names = sorted(fixed & overridden(profile))
    advice = " To change a data set, use stand_ins." * bool({"source", "target"} & set(names))
    return [f"Where it sets {' and '.join(names)} itself, your value is not used.{advice}"] if names else []


def _marks(experiment: Experiment) -> Iterable[str]:
    if any(row.transductive for row in experiment.rows):
        yield "† Transductive: a query's prediction depends on the other queries."
    leaks = {row.leak: _LEAKS[row.leak] for row in experiment.rows if row.leak}
    for option, meaning in leaks.items():
        yield (
            f"‡ The form that was published, with a leak: {meaning} ({option}=True). "
            "The leak-free row is our default."
        )
    if quoted := [row.label for row in experiment.rows if row.quoted]:
        yield f"The paper only quotes {' and '.join(quoted)} from other work, and so do we."


def _stand_ins(outcomes: Sequence[Outcome]) -> Iterable[str]:
    sources: dict[str, dict[str, None]] = defaultdict(dict)
    for cell in (each.cell for each in outcomes if each.cell.departure):
        sources[cell.scenario]["+".join(cell.config.source)] = None
    if sources:
        yield f"Not the paper's experiment, and so not set against its numbers: {', '.join(sources)}."
    if outcomes[0].cell.config.protocol == "dsl":  # its headings do not name the sources
        for scenario, names in sources.items():
            yield f"{scenario} is trained on {' or on '.join(names)}."


def data_differences(scored: Sequence[Outcome]) -> list[str]:
    used = (data for each in scored for data in (*each.runs[0]["data"][:-1], each.scores[0]["data"]))
    return list(
        dict.fromkeys(f"{data['name']}: {data['differences']}." for data in used if data["differences"])
    )
