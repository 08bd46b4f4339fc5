"""Scores side by side as plain text, and sentences that follow from their paired intervals."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tabulate import tabulate

from fsdg.data.catalog import BUILT_IN
from fsdg.evaluation.statistics import Estimate
from fsdg.files import locked, replacing
from fsdg.runs.profiles import Profile, get_profile

if TYPE_CHECKING:
    from fsdg.runs.results import Score

type Scores = Mapping[str, Mapping[str, Score]]  # model → test → score
type Pairs = Sequence[tuple[str, str]]  # of models

CLEAR_GAIN = 3.0  # points by which a gain's whole interval must lie above zero


def short_names(data_sets: Iterable[str]) -> dict[str, str]:
    """A label for each. A folder goes by the last part of its path, unless another one has that too."""
    short = {name: Path(name).name or name for name in data_sets}
    uses = Counter(short.values())
    return {name: label if uses[label] == 1 else name for name, label in short.items()}


def transductive(scores: Scores, *models: str) -> bool:
    """Whether any of `models` uses the other queries."""
    return any(score.record["transductive"] for model in models for score in scores[model].values())


def differences(scores: Scores, pairs: Pairs) -> dict[str, dict[str, Estimate]]:
    """For each pair and each test, the first model's lead over the second, paired by episode."""
    return {
        f"{first} minus {second}": {
            test: score - scores[second][test] for test, score in scores[first].items()
        }
        for first, second in pairs
    }


def verdict(scores: Scores, first: str, second: str, test: str) -> str:
    """A model is ahead only if the paired interval leaves out zero."""
    lead = scores[first][test] - scores[second][test]
    if lead.low <= 0 <= lead.high:
        return f"{test}: these episodes do not separate {first} from {second} ({lead:+.1f} points)."
    side = "ahead of" if lead.mean > 0 else "behind"
    return f"{test}: {first} is {side} {second} ({lead:+.1f} points)."


def require_learning(profile: Profile, scores: Scores, pairs: Pairs, tests: Sequence[str], own: str) -> str:
    """Assert that each (trained, untrained) pair shows a clear gain, if the budget is at least the demo's.

    On photographs only the paper's `own` method must. A rival that starts slowly there is a finding.
    """
    demo = get_profile("demo", profile.protocol)
    if profile.episodes < demo.episodes or (profile.steps is not None and profile.steps < (demo.steps or 0)):
        return (
            "This budget is too small to show learning, so none is asserted. "
            f"That takes {demo.steps:,} steps and {demo.episodes} test episodes."
        )
    lines = []
    for trained, untrained in pairs:
        for test in tests:
            gain = scores[trained][test] - scores[untrained][test]
            lines.append(f"{test}: training changed the accuracy of {trained} by {gain:+.1f} points.")
            if gain.low <= CLEAR_GAIN and (trained == own or profile.source in BUILT_IN):
                raise AssertionError(f"{lines[-1]} A method that learns gains clearly over {CLEAR_GAIN:g}.")
    return "\n".join(lines)


def table(scores: Scores, pairs: Pairs, tests: Sequence[str]) -> str:
    """Accuracies, then the paired differences, then what a reader must know about them."""
    shown = [by_test[test] for by_test in scores.values() for test in tests]
    rows = [
        [model + " *" * transductive(scores, model), *(f"{by_test[test].estimate:.1f}" for test in tests)]
        for model, by_test in scores.items()
    ]
    if pairs:
        rows += [[""], ["Paired differences"]]
    for pair, (name, by_test) in zip(pairs, differences(scores, pairs).items(), strict=True):
        rows.append([name + " *" * transductive(scores, *pair), *(f"{by_test[test]:+.1f}" for test in tests)])
    body = tabulate(rows, ["", *tests], disable_numparse=True, colalign=["left", *["right"] * len(tests)])
    sizes = dict.fromkeys("{episodes} {ways}-way".format(**score.record["test"]) for score in shown)
    title = f"Accuracy in percent on {' or '.join(sizes)} episodes, with 95% intervals"
    unpaired = [
        f"{test}: the rows met different episodes, so compare their shots and classes before their scores."
        for test in tests
        if len({by_test[test].record["episodes"] for by_test in scores.values()}) > 1
    ]
    return "\n".join([title, "", *map(str.rstrip, body.splitlines()), "", *unpaired, *_notes(shown)])


def _notes(shown: Sequence["Score"]) -> list[str]:
    notes = ["One training seed: the intervals cover the draw of episodes alone."]
    if any(score.record["transductive"] for score in shown):
        notes.append("* Transductive: a query's prediction also uses the other queries.")
    if any(score.record["test"]["target"] in BUILT_IN for score in shown):
        notes.append("Scores on the built-in glyphs and digits say nothing about the papers' claims.")
    used = [each for score in shown for each in (*score.run.record["data"], score.record["data"])]
    unlike = {each["name"]: each["differences"] for each in used if each["differences"]}
    return notes + [f"This copy of {name} is not the papers': {how}." for name, how in unlike.items()]


def save(text: str, path: Path) -> None:
    with locked(path), replacing(path) as partial:
        partial.write_text(text + "\n", encoding="utf-8")
