"""What notebooks 04–07 talk to: their tables and figures, from the recorded results or from new runs."""

from pathlib import Path
from typing import Any

from IPython.display import Image, display

from fsdg import paths
from fsdg.errors import FsdgError
from fsdg.files import locked, replacing
from fsdg.progress import progress
from fsdg.report import result_figures, tables
from fsdg.report.expense import expense_entries
from fsdg.report.table_formats import Table
from fsdg.report.table_notes import ignored_settings, notes
from fsdg.runs.cell_runner import CellRunner, check_cells
from fsdg.runs.cells import plan_cells
from fsdg.runs.experiments import Experiment, choose_experiments
from fsdg.runs.outcomes import FAILED, Outcome, Records
from fsdg.runs.parallel.workers import Workers
from fsdg.runs.scores_csv import write_scores
from fsdg.runs.selection import Columns, Rows, choose_columns, choose_rows, require_count
from fsdg.runs.study import Study


class PaperResults:
    """The tables and figures of `notebook`, or only the one that `table` names.

    With `train` they are run under the study's profile, after all of them have been checked. Without, they
    are read from the recorded results. The two never mix. `rows` keeps only the rows with those labels,
    `columns` only the columns with those settings, and `seeds` trains each run with so many seeds. With
    `workers`, all that the tables lack is trained at once, before the first is shown.
    """

    def __init__(
        self,
        study: Study,
        notebook: str,
        table: int | str | None = None,
        train: bool = False,
        *,
        rows: Rows = None,
        columns: Columns = None,
        seeds: int = 1,
        workers: Workers | None = None,
    ) -> None:
        if not isinstance(train, bool):
            raise FsdgError(f"`train` must be True or False, not {train!r}.")
        self.study, self.notebook, self.train = study, notebook, train
        chosen = choose_rows(choose_columns(choose_experiments(notebook, table), columns), rows)
        self.chosen = {each.name: each for each in chosen}
        given = {"`table`": table, "`rows`": rows, "`columns`": columns}
        self._choice = " and ".join(name for name, value in given.items() if value is not None)
        self.outcomes: dict[str, list[Outcome]] = {}
        self._runner = CellRunner(study, require_count("seeds", seeds))
        if train:
            workers = workers or Workers()
            workers.require_available()
            study.profile = workers.adapt(study.profile)
            cells = [cell for each in self.chosen.values() for cell in plan_cells(each, study.profile)]
            check_cells(study, cells)
            if workers.elsewhere:
                self._runner.spread(cells, workers)

    def show(self, name: str) -> None:
        """Display it and save it, if it is among the chosen."""
        if name not in self.chosen:
            choose_experiments(self.notebook, name)  # raises for a misspelt name
            print(f"Skipped: {self._choice} chose {', '.join(self.chosen)}.")
            return
        experiment = self.chosen[name]
        outcomes = self.outcomes[name] = self._outcomes(experiment)
        lines, more = notes(experiment, outcomes), None
        if self.train:
            lines += ignored_settings(experiment, self.study.profile)
        if experiment.expense:
            more, note = expense_entries(plan_cells(experiment, self.study.profile), self.study.hardware)
            lines.append(note)
        origin = f"profile {self.study.profile.name}" if self.train else "recorded results"
        table = Table(f"{experiment.caption} ({origin})", tables.layout(experiment, outcomes, more), lines)
        with locked(self.study.output / name):
            self._present(experiment, table, tables.tidy(experiment, outcomes, more))

    def finish(self) -> None:
        """Say how much was shown. Raises if a run failed, or if no data set was there at all."""
        outcomes = [each for group in self.outcomes.values() for each in group]
        if failures := dict.fromkeys(
            problem for each in outcomes if each.status == FAILED for problem in each.problems
        ):
            raise FsdgError(f"The tables are saved without these runs, which failed. {' '.join(failures)}")
        scored = sum(bool(each.scores) for each in outcomes)
        if self.train and outcomes and not scored:
            raise FsdgError(f"Nothing could be run. {outcomes[0].problems[0]}")
        print(f"{scored} of {len(outcomes)} cells have a {'' if self.train else 'recorded '}result.")

    def _outcomes(self, experiment: Experiment) -> list[Outcome]:
        if not self.train:
            return Records(paths.RECORDED).outcomes(experiment, self.study.profile)
        cells = progress(plan_cells(experiment, self.study.profile), desc=experiment.name, unit="cell")
        with self.study.reading_data_once():
            return [self._runner.outcome(cell) for cell in cells]

    def _present(self, experiment: Experiment, table: Table, cells: list[dict[str, Any]]) -> None:
        """Recorded results get names of their own, so that they never replace the user's."""
        outcomes = self.outcomes[experiment.name]
        folder = self.study.output / ("figures" if experiment.plot else "tables")
        stem = folder / (experiment.name if self.train else f"{experiment.name}-recorded")
        if experiment.plot:
            figure = result_figures.draw(experiment, outcomes)
            for suffix in (".png", ".pdf"):
                with replacing(stem.with_suffix(suffix)) as partial:
                    figure.savefig(partial, dpi=130)
            display(
                Image(
                    stem.with_suffix(".png").read_bytes(),
                    width=int(100 * figure.get_figwidth()),
                    alt=experiment.caption,
                )
            )
        else:
            _write(stem.with_suffix(".md"), table.markdown())
            _write(stem.with_suffix(".tex"), table.latex())
        write_scores(stem.with_suffix(".csv"), cells)
        if experiment.plot in ("curves", "remarks") and (points := _curve_points(outcomes)):
            write_scores(stem.with_name(f"{stem.name}-curves.csv"), points)
        shown = table if not experiment.plot else Table(table.caption, None, table.notes)
        display(shown)
        report = table if experiment.plot in ("", "points") else shown
        _write(self.study.output / f"{stem.name}.txt", f"{report!r}\n\nSaved as {stem}.*\n")


def _curve_points(outcomes: list[Outcome]) -> list[dict[str, Any]]:
    return [
        {"row": each.cell.row.label, "column": each.cell.column.label, "run": run["name"]} | point
        for each in outcomes
        for run in each.runs
        for point in run["curve"]
    ]


def _write(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")
