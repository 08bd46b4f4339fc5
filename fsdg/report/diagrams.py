"""Drawings of how FUM and DSL are put together."""

from collections.abc import Sequence
from itertools import pairwise

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from fsdg.report.style import FAINT, INK, MUTED, PALETTE, colour, literal, shaded

_BLUE, _YELLOW, _GREEN, _RED = (shaded(hue, 0.75) for hue in PALETTE[:4])


def _canvas(width: float, height: float) -> tuple[Figure, Axes]:
    """Coordinates are inches."""
    figure = plt.figure(figsize=(width, height), layout="none")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height))
    axes.axis("off")
    return figure, axes


def _box(axes: Axes, x: float, y: float, text: str, fill: str = "white", shape: str = "round") -> Text:
    frame = {"boxstyle": f"{shape},pad=0.5", "facecolor": fill, "edgecolor": MUTED}
    return axes.text(x, y, text, ha="center", va="center", bbox=frame, linespacing=1.4)


def _arrows(axes: Axes, *boxes: Text, bend: str = "arc3") -> None:
    """From each box to the next."""
    for start, end in pairwise(boxes):
        ends = {"patchA": start.get_bbox_patch(), "patchB": end.get_bbox_patch()}
        line = {"arrowstyle": "-|>", "color": INK, "connectionstyle": bend}
        axes.annotate("", end.get_position(), start.get_position(), arrowprops=ends | line)


def _note(axes: Axes, x: float, y: float, text: str) -> None:
    axes.text(x, y, text, ha="center", va="center", color=MUTED)


def fum_overview() -> Figure:
    figure, axes = _canvas(9.4, 2.3)
    mean = _box(axes, 3.15, 1.85, "class mean\nEq. 5")
    join = _box(axes, 4.55, 1.25, "join, channel\nby channel\nEq. 6")
    encoders = [_box(axes, 1.85, y, "encoder φ", _BLUE) for y in (1.85, 0.65)]
    _arrows(axes, _box(axes, 0.55, 1.85, "a class's\nK images", FAINT), encoders[0], mean, join)
    _arrows(axes, _box(axes, 0.55, 0.65, "a query", FAINT), encoders[1])
    _arrows(axes, encoders[1], join, bend="angle,angleA=0,angleB=90")
    modules = _box(axes, 6.15, 1.25, "forget-update\nmodules\nEq. 10, 11", _RED)
    prediction = _box(axes, 7.6, 1.25, "linear\nlayer", _GREEN)
    _arrows(axes, join, modules, prediction, _box(axes, 8.8, 1.25, "similarity", FAINT))
    _note(axes, 1.85, 1.25, "same weights")
    for x, shape in {1.85: "c maps of d numbers", 4.55: "c steps × 2d", 6.9: "the last step alone"}.items():
        _note(axes, x, 0.25, shape)
    return figure


def forget_update_block() -> Figure:
    figure, axes = _canvas(9.4, 3.2)
    entry = _box(axes, 0.6, 1.6, "input x\nC features", FAINT)
    kept = _box(axes, 5.3, 2.2, "⊙", shape="circle")
    new = _box(axes, 5.3, 0.85, "⊙", shape="circle")
    branches = [(2.2, "C", "σ", _RED, kept), (1.2, "f", "tanh", _GREEN, new), (0.5, "f", "σ", _GREEN, new)]
    for y, outputs, activation, fill, product in branches:
        convolution = _box(axes, 2.75, y, f"causal conv, C → {outputs}", fill)
        _arrows(axes, entry, convolution, _box(axes, 4.2, y, activation, fill), product)
    bypass = _box(axes, 2.75, 2.9, "x itself")
    _arrows(axes, entry, bypass, bend="angle,angleA=90,angleB=0")
    _arrows(axes, bypass, kept, bend="angle,angleA=0,angleB=90")
    output = _box(axes, 8.6, 1.6, "side by side\nC + f features", FAINT)
    _arrows(axes, kept, _box(axes, 6.75, 2.2, "forget, Eq. 10\nwhat is kept of x", _RED), output)
    _arrows(axes, new, _box(axes, 6.75, 0.85, "update, Eq. 11\nf new features", _GREEN), output)
    return figure


def dilated_stack(dilations: Sequence[int], steps: int) -> Figure:
    """Every link of a stack of causal convolutions, with those that reach the last output in colour."""
    figure, axes = plt.subplots(figsize=(9, 0.8 + 0.5 * len(dilations)))
    hue, reached = colour("FUM(2,2)"), {steps - 1}
    for level in range(len(dilations), -1, -1):
        fills = [hue if step in reached else FAINT for step in range(steps)]
        axes.scatter(range(steps), [level] * steps, 70, fills, zorder=3)
        if level:
            links = [(step - lag, step) for step in range(steps) for lag in (0, dilations[level - 1])]
            for start, end in (link for link in links if link[0] >= 0):
                used = end in reached
                axes.plot([start, end], [level - 1, level], color=hue if used else FAINT, zorder=1 + used)
            reached = {start for start, end in links if end in reached}
    axes.set_yticks(range(len(dilations) + 1), ["input", *(f"dilation {each}" for each in dilations)])
    axes.set(xticks=range(steps), xlabel="step (channel)", frame_on=False)
    axes.grid(False)
    return figure


def snapshot_ring(domains: Sequence[str]) -> Figure:
    """One round of DSL over `domains`, and the step that follows it."""
    count, pitch = len(domains), 1.75
    figure, axes = _canvas(pitch * (count + 1) + 0.6, 3)
    places = [0.95 + pitch * index for index in range(count + 1)]
    ring = [
        _box(axes, x, 1.6, f"weights after\nstep j − {count - index}\non {literal(name)}", shaded(hue, 0.75))
        for index, (x, name, hue) in enumerate(zip(places, domains, PALETTE * count, strict=False))
    ]
    learner = _box(axes, places[-1] + 0.5, 1.6, f"learner, at step j\non {literal(domains[0])} again", _BLUE)
    _arrows(axes, *ring, learner)
    prompter = _box(axes, places[0], 2.7, "prompter: the oldest")
    teacher = _box(axes, (places[0] + places[-2]) / 2, 0.35, "teacher: their mean")
    _arrows(axes, ring[0], prompter)
    for snapshot in ring:
        _arrows(axes, snapshot, teacher)
    for guide, y, loss in ((prompter, 2.85, "RCE, Eq. 3 and 4"), (teacher, 0.2, "binary KL, Eq. 6")):
        _arrows(axes, guide, learner, bend="angle,angleA=0,angleB=90")
        _note(axes, places[-1] - 0.2, y, loss)
    return figure
