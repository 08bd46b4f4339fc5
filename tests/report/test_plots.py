from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_hex

from fsdg import data
from fsdg.report import diagrams, plots, style
from fsdg.samplers import DomainSampler, EpisodeSampler

BAD_MATHEMATICS = r"$\nonsense_^$"


@pytest.fixture(autouse=True)
def no_windows():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def test_an_episode_shows_each_class_beside_its_own_queries():
    images = data.load("digits", "all", 32)
    episodes = EpisodeSampler(images, 3, 2, 4).draw([0])
    left, right = plots.episode(images, episodes).axes
    for label, tick in enumerate(left.get_yticklabels()):
        query = episodes.queries[0][episodes.query_labels[0] == label][0]
        assert tick.get_text() == images.classes[images.labels[query]]
        tile = right.images[0].get_array()[34 * label : 34 * label + 32, :32]
        np.testing.assert_array_equal(tile, images.pixels([query])[0])


def test_a_switched_batch_is_drawn_in_one_colour_a_step():
    digits = data.load("digits", "all", 32)
    domains = [replace(digits, name=name) for name in ("basic", "_first", BAD_MATHEMATICS)]
    sampler = DomainSampler(domains, "switch", classes=2, each=1)
    figure = plots.batch_origins(domains, {"switch": np.stack([sampler.draw(step) for step in range(2)])})
    figure.canvas.draw()
    first, second = style.PALETTE[:2]
    drawn = [to_hex(patch.get_facecolor()) for patch in figure.axes[0].patches]
    assert drawn == [style.FAINT, style.FAINT, first, first, style.FAINT, style.FAINT, second, second]
    assert len(figure.legends[0].get_texts()) == 3


def test_plots_show_the_recorded_numbers(smoke):
    study = smoke()
    run = study.train("ProtoNet")
    runs = {"ProtoNet": run, "ProtoNet, untrained": study.untrained(run)}
    trained, untrained = (study.score(each, "digits") for each in runs.values())
    scores = {"ProtoNet": {BAD_MATHEMATICS: trained}, "ProtoNet, untrained": {BAD_MATHEMATICS: untrained}}

    curves = plots.learning_curves(runs)
    [validation] = [axes for axes in curves.axes if axes.get_legend()]
    assert list(validation.lines[0].get_ydata()) == list(run.curve.validation)

    points, leads = plots.accuracies(scores), plots.paired_differences(scores, [tuple(runs)])
    for bars, score in zip(points.axes[0].containers, (trained, untrained), strict=True):
        [interval] = bars.lines[2][0].get_segments()
        assert interval[:, 1] == pytest.approx([score.estimate.low, score.estimate.high])
        assert bars.lines[0].get_color() == style.colour("ProtoNet")
    [interval] = leads.axes[0].containers[0].lines[2][0].get_segments()
    assert interval[:, 0] == pytest.approx([(trained - untrained).low, (trained - untrained).high])
    for figure in (curves, points, leads):
        figure.canvas.draw()


def test_names_stay_text():
    pixels = np.zeros((2, 8, 8, 3), np.uint8)
    for figure in (plots.gallery({BAD_MATHEMATICS: pixels}), diagrams.snapshot_ring([BAD_MATHEMATICS])):
        figure.canvas.draw()  # matplotlib would raise on it as mathematics
        assert any("nonsense" in text.get_text() for text in figure.findobj(plt.Text))


@pytest.mark.parametrize(("dilations", "reached"), [([1, 2, 4], range(8)), ([2, 2], [3, 5, 7])])
def test_the_stack_marks_the_inputs_that_reach_the_last_step(dilations, reached):
    inputs = diagrams.dilated_stack(dilations, 8).axes[0].collections[-1]
    marked = [to_hex(fill) != style.FAINT for fill in inputs.get_facecolors()]
    assert np.flatnonzero(marked).tolist() == list(reached)
