"""The papers' result figures: validation curves, DSL's remarks, and accuracy against one setting."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fsdg.report.style import MUTED, colour, marker
from fsdg.runs.experiments import Experiment
from fsdg.runs.outcomes import Outcome

_PLACES = {"next": "Domain that comes next", "latest": "Domain just trained on", "former": "Former domains"}
_MODELS = {"learner": "DSL", "prompter": "domain-switch+prompter", "teacher": "domain-switch+teacher"}


def draw(experiment: Experiment, outcomes: Sequence[Outcome]) -> Figure:
    """A row of panels for each scenario that has results, so that a stand-in has axes of its own."""
    scenarios = list(_grouped(outcomes, lambda each: each.cell.scenario).values())
    shown = [group for group in scenarios if any(each.scores for each in group)] or scenarios[:1]
    plot, panels = {
        "curves": (_curves, len(experiment.columns)),
        "remarks": (_remarks, len(_PLACES)),
        "points": (_points, len({column.group for column in experiment.columns})),
    }[experiment.plot]
    figure = Figure(figsize=(max(6, 3.2 + 2.3 * panels), 3.2 * len(shown)), layout="constrained")
    for part, group in zip(figure.subfigures(len(shown), squeeze=False).flat, shown, strict=True):
        axes = list(part.subplots(1, panels, sharey=True, squeeze=False).flat)
        plot(axes, group)
        part.suptitle(group[0].cell.scenario, parse_math=False)
        for axis in axes:
            if not axis.has_data():
                statuses = dict.fromkeys(each.status for each in group if each.status) or ["too few steps"]
                axis.text(0.5, 0.5, ", ".join(statuses), transform=axis.transAxes, ha="center", color=MUTED)
                axis.grid(False)
        if not any(axis.has_data() for axis in axes):
            axes[0].set_yticks([])
        handles = {
            label: handle
            for axis in axes
            for handle, label in zip(*axis.get_legend_handles_labels(), strict=True)
        }
        if handles:
            axes[-1].legend(handles.values(), handles, loc="upper left", bbox_to_anchor=(1.02, 1))
    return figure


def _grouped(
    outcomes: Iterable[Outcome], key: Callable[[Outcome], Hashable]
) -> dict[Hashable, list[Outcome]]:
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[key(outcome)].append(outcome)
    return groups


def _mean_curve(outcome: Outcome) -> pd.DataFrame:
    return (
        pd.concat(
            pd.DataFrame(run["curve"], columns=None if run["curve"] else ["step"]) for run in outcome.runs
        )
        .groupby("step")
        .mean()
    )


def _line(axis: Axes, values: pd.Series, method: str, label: str) -> None:
    every = max(1, len(values) // 8)
    axis.plot(values, color=colour(method), marker=marker(method), markevery=every, label=label)


def _curves(axes: list[Axes], outcomes: Sequence[Outcome]) -> None:
    for axis, column in zip(axes, outcomes[0].cell.experiment.columns, strict=True):
        for each in outcomes:
            if each.cell.column is column and each.runs and each.runs[0]["curve"]:
                curve = _mean_curve(each)["validation"]
                curve.index *= each.cell.config.entry.presets.get("tasks", 1)  # episodes a step
                _line(axis, curve, each.cell.row.method, each.cell.row.label)
        axis.set(title=column.label, xlabel="Training episodes")
        _whole_ticks(axis)
    axes[0].set_ylabel("Validation accuracy (%)")


def _remarks(axes: list[Axes], outcomes: Sequence[Outcome]) -> None:
    curve = _mean_curve(outcomes[0]) if outcomes[0].runs else pd.DataFrame()
    for axis, (place, title) in zip(axes, _PLACES.items(), strict=True):
        for model in ("learner", "prompter" if place == "next" else "teacher"):
            if (column := f"{model}_{place}_accuracy") in curve:
                _line(axis, curve[column].dropna(), _MODELS[model], model)
        axis.set(title=title, xlabel="Step")
        _whole_ticks(axis)
    axes[0].set_ylabel("Accuracy on training classes (%)")


def _whole_ticks(axis: Axes) -> None:
    if axis.has_data():
        axis.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    else:
        axis.set_xticks([])


def _points(axes: list[Axes], outcomes: Sequence[Outcome]) -> None:
    experiment = outcomes[0].cell.experiment
    for axis, group in zip(axes, dict.fromkeys(column.group for column in experiment.columns), strict=True):
        labels = [column.label for column in experiment.columns if column.group == group]
        numeric = all(label[0].isdigit() for label in labels)
        places = {label: float(label) if numeric else place for place, label in enumerate(labels)}
        panel = [each for each in outcomes if each.cell.column.group == group]
        scored = [each for each in panel if each.scores]
        rows = _grouped(scored, lambda each: each.cell.row.label).values()
        for number, row in enumerate(rows):
            aside = 0 if numeric else 0.1 * (number - (len(rows) - 1) / 2)  # so that no bar hides another
            method = row[0].cell.row.method
            axis.errorbar(
                [places[each.cell.column.label] + aside for each in row],
                [each.estimate.mean for each in row],
                [each.estimate.ci95 for each in row],
                color=colour(method),
                marker=marker(method),
                linestyle="-" if numeric else "",
                capsize=3,
                label=row[0].cell.row.label,
            )
        axis.set_xticks(list(places.values()), labels)
        for label in labels if scored else ():
            _mark_gaps(axis, places[label], [each for each in panel if each.cell.column.label == label])
        margin = (places[labels[-1]] - places[labels[0]]) / len(labels) / 2 or 0.5
        axis.set(xlabel=group, xlim=(places[labels[0]] - margin, places[labels[-1]] + margin))
    test = outcomes[0].cell.test
    axes[0].set_ylabel(f"{test.ways}-way {test.shots}-shot accuracy (%)")


def _mark_gaps(axis: Axes, place: float, point: Sequence[Outcome]) -> None:
    gaps = [f"{each.cell.row.label}: " * (len(point) > 1) + each.status for each in point if each.status]
    if gaps:
        where = axis.get_xaxis_transform()
        axis.text(place, 0.03, "\n".join(gaps), transform=where, rotation=90, ha="right", color=MUTED)
