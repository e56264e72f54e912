"""The API: `load` a study in one call, then ask it for DataFrames, tables and figures."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from analysis.model.errors import InputError, listing
from analysis.model.options import Options, PathArgument
from analysis.model.records import Inputs
from analysis.output import write_new_file
from analysis.readers import read
from analysis.readers.long_form import long_csv_text, long_frame
from analysis.report import findings, page, paper_tables, tables
from analysis.report.table import Table
from analysis.results import analyse

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def load(*inputs: PathArgument, **options: object) -> "Study":
    """Reads run folders, long CSV files and W&B exports, in any mix. The keywords are the command's flags."""
    return Study(read(inputs, Options.of(options)))


class Study:
    """Runs sorted into cells. Every interval is a 95% interval over seeds."""

    def __init__(self, inputs: Inputs) -> None:
        self.results = found = analyse(inputs)
        self.runs, self.games, self.factors, self.notes = found.runs, found.games, found.factors, found.notes
        self.cells, self.seeds, self.effects, self.problems = (
            found.cells,
            found.seeds,
            found.effects,
            found.problems,
        )
        self.measures = found.measures
        self.normalised, self.aggregates = found.normalised, found.aggregates
        self.diagnostics, self.diagnostic_effects = found.diagnostics, found.diagnostic_effects

    @cached_property
    def curves(self) -> pd.DataFrame:
        """Every evaluation of every run, with the settings needed to rebuild the tables: the long CSV."""
        return long_frame(self.runs)

    def findings(self, measure: str = "final") -> list[str]:
        """The results in plain sentences."""
        return findings.sentences(self.results, self.checked(measure))

    def table3(self, measure: str | None = None) -> Table:
        """Replay and the target network, in the paper's layout. By default on its measure, `best`."""
        return self._paper_table(paper_tables.TABLE3, measure)

    def table4(self, measure: str | None = None) -> Table:
        """The deep network against a linear one, in the paper's layout."""
        return self._paper_table(paper_tables.TABLE4, measure)

    def effects_table(self, measure: str = "final", game: str | None = None) -> Table:
        if game is not None and game not in set(self.effects["game"]):
            raise InputError(
                f"No effects for {game!r}. There are some for {listing(self.effects['game'].unique())}."
            )
        return tables.effects_table(self.results, self.checked(measure), game)

    def figure_names(self) -> list[str]:
        """The figures that this study has the data for."""
        from analysis.report import plots

        return list(plots.catalogue(self.results))

    def figure(self, name: str, measure: str = "final") -> "Figure":
        from analysis.report import plots

        return plots.draw(self.results, name, self.checked(measure))

    def report(self, out: PathArgument = "report", measure: str = "final", figures: bool = True) -> Path:
        """Writes everything that the command writes, and returns the path of report.html."""
        return page.write_report(self.results, Path(out), self.checked(measure), figures)

    def to_csv(self, path: PathArgument) -> None:
        """Writes the study as a long CSV, from which `load` rebuilds the same tables. Never overwrites."""
        write_new_file(Path(path), long_csv_text(self.runs).encode())

    def checked(self, measure: str) -> str:
        if measure not in self.measures:
            raise InputError(f"This study has no measure {measure!r}. Choose from {listing(self.measures)}.")
        return measure

    def __repr__(self) -> str:
        return f"<Study: {findings.overview(self.results)}>"

    def _paper_table(self, layout: paper_tables.Layout, measure: str | None) -> Table:
        table = paper_tables.build(self.results, layout, self.checked(measure or self.measures[0]))
        if table is None:
            raise InputError(f"Table {layout.number} needs {layout.needs}.")
        return table
