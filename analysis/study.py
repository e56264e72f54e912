"""The API: `load` a study in one call, then ask it for DataFrames, tables and figures."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from analysis.design.subsets import Selection, chosen_cells, chosen_games
from analysis.model.errors import InputError, listing
from analysis.model.options import Options, PathArgument
from analysis.output import write_new_file
from analysis.readers import read
from analysis.readers.long_form import long_csv_text, long_frame
from analysis.report import (
    effect_tables,
    findings,
    frames,
    methods,
    page,
    paper_tables,
    run_tables,
    score_tables,
    words,
)
from analysis.report.paper_layouts import TABLE3, TABLE4, Layout
from analysis.report.table import Table
from analysis.results import Results, analyse

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def load(*inputs: PathArgument | pd.DataFrame, **options: Any) -> Study:
    """Reads studies, run folders, other tools' files and DataFrames, in any mix. The keywords are the flags."""
    flags = Options.of(options)
    return Study(analyse(read(inputs, flags), flags))


def _frame(make: Callable[[Results], pd.DataFrame], doc: str) -> cached_property[pd.DataFrame]:
    attribute = cached_property(lambda study: make(study.results))
    attribute.__doc__ = doc
    return attribute


class Study:
    """Runs sorted into cells. Every interval is a 95% interval over seeds.

    Tables and figures take `games` and `cells` to show only those. A cell is its name, settings such as
    "replay=off,q=conv", or a dict of them. The numbers and the colours stay those of the whole study.
    """

    cells = _frame(frames.cells, "A row for each game, combination of factors and measure.")
    seeds = _frame(frames.seeds, "The one number for each seed that every interval rests on.")
    effects = _frame(frames.effects, "The primary and the exploratory effects, for each game and for `all`.")
    improvement = _frame(frames.improvement, "The probability of improvement, for each primary comparison.")
    normalised = _frame(frames.normalised, "Each cell in percent of the way from random to human play.")
    aggregates = _frame(frames.aggregates, "Each cell's mean, median and IQM across games.")
    tuning = _frame(frames.tuning, "Each cell's score at each value of a tuned setting, and the one chosen.")
    problems = _frame(frames.problems, "Runs that went wrong or were left out, and how each was treated.")
    diagnostics = _frame(frames.diagnostics, "Each cell's diagnostics, averaged over training.")
    diagnostic_effects = _frame(frames.diagnostic_effects, "The contrasts of `effects`, on each diagnostic.")
    curves = _frame(
        lambda results: long_frame(results.design.runs), "Every score of every run: the long CSV."
    )

    def __init__(self, results: Results) -> None:
        self.results, self.runs, self.measures = results, results.design.runs, results.measures
        self.games, self.factors = list(results.games), list(results.design.roles.factors)
        self.notes = results.notes + results.left_out

    def findings(self, measure: str | None = None) -> list[str]:
        """The results in plain sentences. Whatever the measure, they speak of both `final` and `auc`."""
        self.checked(measure)
        return findings.sentences(self.results)

    def methods(self) -> str:
        """A paragraph on the method, to paste."""
        return methods.paragraph(self.results)

    def table3(self, measure: str | None = None, games: Selection = None, cells: Selection = None) -> Table:
        """Replay and the target network, in the paper's layout. By default on its measure, `best`."""
        return self._paper_table(TABLE3, measure, self._only(games, cells))

    def table4(self, measure: str | None = None, games: Selection = None, cells: Selection = None) -> Table:
        """The deep network against a linear one, in the paper's layout."""
        return self._paper_table(TABLE4, measure, self._only(games, cells))

    def cells_table(
        self, measure: str | None = None, games: Selection = None, cells: Selection = None
    ) -> Table:
        """The scores of the study's own cells."""
        return score_tables.cells_table(self._only(games, cells), self.checked(measure))

    def aggregates_table(self, measure: str | None = None, cells: Selection = None) -> Table:
        table = score_tables.aggregates_table(self._only(None, cells), self.checked(measure))
        return _needing(table, "a cell that ran on two games")

    def comparisons_table(self, games: Selection = None, cells: Selection = None) -> Table:
        """The primary comparisons: what each part is worth."""
        table = effect_tables.comparisons_table(self._only(games, cells))
        return _needing(table, "a primary comparison with all its games and cells. See `where` and `compare`")

    def effects_table(
        self,
        measure: str | None = None,
        game: str | None = None,
        games: Selection = None,
        cells: Selection = None,
    ) -> Table:
        results, measure = self._only(games, cells), self.checked(measure)
        effects = effect_tables.by_game(results, measure)
        if game is not None and game not in effects:
            raise InputError(f"No effects for {game!r}. There are some for {listing(effects) or 'no game'}.")
        return effect_tables.effects_table(
            results, measure, effects if game is None else {game: effects[game]}
        )

    def hyperparameters_table(self, games: Selection = None, cells: Selection = None) -> Table:
        return _needing(
            run_tables.hyperparameters_table(self._only(games, cells)), "runs that record settings"
        )

    def figure_names(self) -> list[str]:
        """The figures that this study has the data for."""
        from analysis.report import plots

        return list(plots.catalogue(self.results))

    def figure(
        self, name: str, measure: str | None = None, games: Selection = None, cells: Selection = None
    ) -> Figure:
        from analysis.report import plots

        return plots.draw(self._only(games, cells), name, self.checked(measure))

    def report(self, out: PathArgument = "report", measure: str | None = None, figures: bool = True) -> Path:
        """Writes everything that the command writes, and returns the path of report.html."""
        return page.write_report(self.results, Path(out), self.checked(measure), figures)

    def to_csv(self, path: PathArgument) -> None:
        """Writes the study as a long CSV, from which `load` rebuilds the same tables. Never overwrites."""
        write_new_file(Path(path), long_csv_text(self.results.runs_to_save(), self.results.record).encode())

    def checked(self, measure: str | None) -> str:
        measure = measure or self.results.options.measure
        if measure not in self.measures:
            raise InputError(f"This study has no measure {measure!r}. Choose from {listing(self.measures)}.")
        return measure

    def __repr__(self) -> str:
        return f"<Study: {words.overview(self.results)}>"

    def _only(self, games: Selection, cells: Selection) -> Results:
        if games is None and cells is None:
            return self.results
        design = self.results.design
        results = self.results.only(chosen_games(design, games), chosen_cells(design, cells))
        if not results.lines:
            raise InputError("None of those games has one of those cells.")
        return results

    def _paper_table(self, layout: Layout, measure: str | None, results: Results) -> Table:
        return _needing(
            paper_tables.build(results, layout, self.checked(measure or self.measures[0])), layout.needs
        )


def _needing(table: Table | None, needs: str) -> Table:
    if table is None:
        raise InputError(f"That table needs {needs}.")
    return table
