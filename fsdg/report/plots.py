"""Pictures of images, episodes and batches, and plots of runs and scores."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from fsdg.data import ImageSet
from fsdg.report.comparison import Pairs, Scores, differences, short_names, transductive
from fsdg.report.style import FAINT, INK, MUTED, PALETTE, colour, literal, marker
from fsdg.samplers import Episodes

if TYPE_CHECKING:
    from fsdg.runs.results import Run

_TILE = 0.55  # inches


def gallery(rows: Mapping[str, np.ndarray], title: str = "") -> Figure:
    """A labelled row for each stack of uint8 images [count, size, size, 3]."""
    widest = max(map(len, rows.values()))
    figure, axes = plt.subplots(figsize=(1.6 + _TILE * widest, 0.4 + _TILE * len(rows)))
    _tile(axes, list(rows.values()), list(rows), title)
    return figure


def examples(images: ImageSet, count: int = 10) -> np.ndarray:
    """One image from each of up to `count` evenly spaced classes."""
    labels = np.linspace(0, len(images.classes) - 1, min(count, len(images.classes))).astype(int)
    return images.pixels([images.members[label][label % len(images.members[label])] for label in labels])


def episode(images: ImageSet, episodes: Episodes, most_queries: int = 7) -> Figure:
    """The first of `episodes`, with a row for each class: its support images, and some of its queries."""
    labels = range(episodes.ways)
    support = [episodes.support[0][episodes.support_labels[0] == label] for label in labels]
    queries = [episodes.queries[0][episodes.query_labels[0] == label][:most_queries] for label in labels]
    widths = [len(support[0]), len(queries[0])]
    size = (2.8 + _TILE * sum(widths), 0.4 + _TILE * episodes.ways)
    figure, (left, right) = plt.subplots(1, 2, figsize=size, width_ratios=widths, layout="compressed")
    names = [images.classes[images.labels[rows[0]]] for rows in support]
    _tile(left, list(map(images.pixels, support)), names, "support")
    _tile(right, list(map(images.pixels, queries)), [], "queries, sorted here by their hidden class")
    return figure


def _tile(axes: Axes, rows: Sequence[np.ndarray], names: Sequence[str], title: str) -> None:
    size = rows[0].shape[1]
    pitch = size + max(1, size // 16)
    sheet = np.full((len(rows), pitch, max(map(len, rows)), pitch, 3), 255, np.uint8)
    for index, row in enumerate(rows):
        sheet[index, :size, : len(row), :size] = row.swapaxes(0, 1)
    axes.imshow(sheet.reshape(len(rows) * pitch, -1, 3), interpolation="nearest")
    shortened = [name if len(name) <= 40 else f"{name[:39]}…" for name in names]
    axes.set_yticks(np.arange(len(names)) * pitch + size / 2, list(map(literal, shortened)))
    axes.set(xticks=[], title=literal(title), frame_on=False)
    axes.grid(False)


def batch_origins(domains: Sequence[ImageSet], batches: Mapping[str, np.ndarray]) -> Figure:
    """The domain of each image. `batches` has rows of the joined `domains` [steps, images] a schedule."""
    ends, hues = np.cumsum([len(domain) for domain in domains]), np.resize(PALETTE, len(domains) - 1)
    colours = ListedColormap([FAINT, *hues])
    figure, panels = plt.subplots(1, len(batches), figsize=(9, 3), sharex=True, sharey=True, squeeze=False)
    for axes, (schedule, rows) in zip(panels[0], batches.items(), strict=True):
        origins = np.searchsorted(ends, rows, side="right")
        for step, origin in enumerate(origins):
            axes.bar(step, 1, 0.85, np.arange(len(origin)), color=colours(origin), lw=0, antialiased=False)
        axes.set(title=schedule, xlabel="step", xticks=range(len(rows)))
        axes.grid(False)
    panels[0, 0].set_ylabel("image of the batch")
    names = list(map(literal, short_names(domain.name for domain in domains).values()))
    figure.legend([Patch(color=colours(i)) for i in range(len(names))], names, loc="outside right center")
    return figure


def learning_curves(runs: Mapping[str, "Run"]) -> Figure:
    """Each run's training loss, and all their validation accuracies. A ring marks the weights kept."""
    figure, panels = plt.subplot_mosaic(
        [[name, "validation"] for name in runs], figsize=(9, 3.8), sharex=True, width_ratios=(2, 3)
    )
    validation = panels["validation"]
    for name, run in runs.items():
        curve = run.curve.reindex(columns=["step", "loss", "validation"])  # a run of no steps has none
        spacing = max(1, len(curve) // 15)
        look: dict[str, Any] = {"color": colour(name), "marker": marker(name), "markevery": spacing}
        panels[name].plot(curve.step, curve.loss, **look)
        panels[name].axhline(0, color=MUTED, linewidth=0.8)
        panels[name].set_ylabel("loss")
        panels[name].margins(y=0.1)
        panels[name].set_title(name, loc="right")
        validation.plot(curve.step, curve.validation, label=name, **look)
        kept = curve[curve.step == run.record["kept_step"]]
        validation.scatter(kept.step, kept.validation, 150, facecolors="none", edgecolors=INK, zorder=3)
    panels[name].set_xlabel("step")
    validation.axhline(100 / run.config.ways, color=MUTED, linestyle=":", label="chance")
    validation.set(xlabel="step", ylabel="accuracy (%)", title="Validation classes of the source")
    validation.legend()
    return figure


def accuracies(scores: Scores) -> Figure:
    """Every score with its interval. A model named "METHOD, anything" is a hollow form of METHOD."""
    estimates = {
        model: {test: score.estimate for test, score in by_test.items()} for model, by_test in scores.items()
    }
    ways = next(score.record["test"]["ways"] for by_test in scores.values() for score in by_test.values())
    tests = list(next(iter(estimates.values())))
    figure, axes = plt.subplots(figsize=(9, 3.6))
    for place, (model, by_test) in enumerate(estimates.items()):
        method, hollow, _ = model.partition(", ")
        axes.errorbar(
            np.arange(len(tests)) + 0.7 * ((place + 0.5) / len(estimates) - 0.5),
            [by_test[test].mean for test in tests],
            [by_test[test].ci95 for test in tests],
            fmt=marker(method),
            color=colour(method),
            markerfacecolor="white" if hollow else None,
            markersize=7,
            label=model + " (transductive)" * transductive(scores, model),
        )
    axes.axhline(100 / ways, color=MUTED, linestyle=":", label="chance")
    axes.set_xticks(range(len(tests)), [literal(test).replace(", ", "\n") for test in tests])
    axes.set_xticks(np.arange(1, len(tests)) - 0.5, minor=True)
    axes.grid(False, axis="x")
    axes.grid(True, axis="x", which="minor")
    axes.set(ylabel="accuracy (%), with its 95% interval", xlim=(-0.5, len(tests) - 0.5))
    figure.legend(loc="outside right center")
    return figure


def paired_differences(scores: Scores, pairs: Pairs) -> Figure:
    """A panel for each pair, in its first model's colour: the lead on each test, with its interval."""
    leads = differences(scores, pairs)
    tests = list(scores[pairs[0][0]])
    size = (min(9, 3 + 3 * len(pairs)), 1.1 + 0.3 * len(tests))
    figure, panels = plt.subplots(1, len(pairs), figsize=size, sharex=True, sharey=True, squeeze=False)
    for axes, (first, _), (title, by_test) in zip(panels[0], pairs, leads.items(), strict=True):
        means, halves = [by_test[test].mean for test in tests], [by_test[test].ci95 for test in tests]
        axes.errorbar(means, range(len(tests)), xerr=halves, fmt=marker(first), color=colour(first))
        axes.axvline(0, color=INK, linewidth=1)
        axes.set(title=title, ylim=(len(tests) - 0.5, -0.5))
        axes.set_xlabel("paired difference (points)")
    panels[0, 0].set_yticks(range(len(tests)), list(map(literal, tests)))
    return figure
