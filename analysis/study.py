"""The API: `load` a study in one call, then ask it for DataFrames, tables and figures."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from analysis import effects, findings, frames, paper_tables, tables
from analysis.baselines import find_baselines
from analysis.cautions import cautions
from analysis.cells import Cell, Levels
from analysis.design import Design, checked_reference
from analysis.factors import find_factors
from analysis.grid import build_cells
from analysis.model.errors import InputError, listing
from analysis.model.options import MEASURES, Options, PathArgument
from analysis.model.runs import Run
from analysis.model.settings import SWITCHES, UNSET, level_order
from analysis.output import check_inputs, write_new_file
from analysis.readers import read
from analysis.readers.long_form import long_csv_text, long_frame
from analysis.render import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def load(*inputs: PathArgument, **options: object) -> "Study":
    """Reads run folders, long CSV files and W&B exports, in any mix. The keywords are the command's flags."""
    return Study.read(inputs, Options.of(options))


class Study:
    """Runs sorted into cells. Every interval is a 95% interval over seeds."""

    def __init__(self, runs: list[Run], options: Options, notes: Iterable[str] = ()) -> None:
        self.runs, self._notes = runs, list(notes)
        self.factors = find_factors(runs, options, self._notes)
        self.is_recipe = len(self.factors) > 3  # too many to name a cell by all of them
        self.grid, self._problems = build_cells(runs, self.factors)
        reference = checked_reference(
            dict(pair.split("=", 1) for pair in options.reference),
            self.factors,
            [cell.levels for cell in self.grid],
        )
        self.games = list(dict.fromkeys(cell.game for cell in self.grid))
        self.measures = [m for m in MEASURES if any(m in cell.samples for cell in self.grid)]
        self.baselines = find_baselines(self.grid, options, self._notes)
        layouts = {game: tuple(cell.levels for cell in self.cells_of(game)) for game in self.games}
        designs = {layout: Design(self.factors, layout, reference) for layout in set(layouts.values())}
        self.designs = {game: designs[layout] for game, layout in layouts.items()}
        self.grid.sort(key=self._cell_order)

    @classmethod
    def read(cls, inputs: Sequence[PathArgument], options: Options) -> "Study":
        given = read(check_inputs(inputs, options), options)
        return cls(given.runs, given.options, given.notes)

    @cached_property
    def cells(self) -> pd.DataFrame:
        """A row for each game, combination of factors and measure: cells.csv."""
        return frames.cells(self)

    @cached_property
    def seeds(self) -> pd.DataFrame:
        """The one number for each seed that every interval rests on."""
        return frames.seeds(self)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """Main effects, interactions and simple effects, for each game and for `all`: effects.csv."""
        rows = [
            row
            for measure in self.measures
            for row in effects.effect_rows(self.grid, self.designs, self.baselines, measure, self._notes)
        ]
        return pd.DataFrame(rows, columns=list(effects.COLUMNS))

    @cached_property
    def normalised(self) -> pd.DataFrame:
        """Each cell in percent of the way from random to human play, on the games that have both scores."""
        return frames.normalised(self)

    @cached_property
    def aggregates(self) -> pd.DataFrame:
        """The mean, median and IQM of the human-normalised scores across games."""
        return frames.aggregates(self)

    @cached_property
    def problems(self) -> pd.DataFrame:
        """Runs that diverged, failed, are unfinished or are missing, and how each was treated."""
        return frames.problems(self, self._problems)

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        """Each cell's diagnostics, averaged over training at its preferred rate."""
        return frames.diagnostics(self)

    @cached_property
    def diagnostic_effects(self) -> pd.DataFrame:
        """The same contrasts as `effects`, on each diagnostic of each game."""
        return pd.DataFrame(effects.diagnostic_rows(self.grid, self.designs), columns=list(effects.COLUMNS))

    @cached_property
    def curves(self) -> pd.DataFrame:
        """Every evaluation of every run, with the settings needed to rebuild the tables: the long CSV."""
        return long_frame(self.runs)

    @property
    def notes(self) -> list[str]:
        """What the inputs had lost, what was assumed, and what to read with care."""
        self.effects  # noqa: B018 (scaling the games adds notes)
        return list(dict.fromkeys(self._notes + cautions(self)))

    def findings(self, measure: str = "final") -> list[str]:
        """The results in plain sentences."""
        return findings.sentences(self, self.checked(measure))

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
        return tables.effects_table(self, self.checked(measure), game)

    def figure_names(self) -> list[str]:
        """The figures that this study has the data for."""
        from analysis import plots

        return list(plots.catalogue(self))

    def figure(self, name: str, measure: str = "final") -> "Figure":
        from analysis import plots

        return plots.draw(self, name, self.checked(measure))

    def report(self, out: PathArgument = "report", measure: str = "final", figures: bool = True) -> Path:
        """Writes everything that the command writes, and returns the path of report.html."""
        from analysis import report

        return report.write_report(self, Path(out), self.checked(measure), figures)

    def to_csv(self, path: PathArgument) -> None:
        """Writes the study as a long CSV, from which `load` rebuilds the same tables. Never overwrites."""
        write_new_file(Path(path), long_csv_text(self.runs).encode())

    def cells_of(self, game: str) -> list[Cell]:
        return [cell for cell in self.grid if cell.game == game]

    def label(self, levels: Levels) -> str:
        """A cell's name. With many factors, only how it differs from the full recipe."""
        pairs = [(f, level) for f, level in zip(self.factors, levels, strict=True) if level != UNSET]
        if self.is_recipe:
            full = dict(zip(self.factors, self.designs[self.games[0]].full, strict=True))
            return ", ".join(f"{f}={level}" for f, level in pairs if level != full[f]) or "full recipe"
        return ", ".join(f"{factor}={level}" for factor, level in pairs) or "all runs"

    def checked(self, measure: str) -> str:
        if measure not in self.measures:
            raise InputError(f"This study has no measure {measure!r}. Choose from {listing(self.measures)}.")
        return measure

    def __repr__(self) -> str:
        return f"<Study: {findings.overview(self)}>"

    def _cell_order(self, cell: Cell) -> tuple[object, ...]:
        """The paper's order, Table 3's cells before the linear one; or the full recipe before its variants."""
        if self.is_recipe:
            return cell.game, cell.levels != self.designs[cell.game].full
        return cell.game, level_order(cell.settings.get("q", SWITCHES["q"]))

    def _paper_table(self, layout: paper_tables.Layout, measure: str | None) -> Table:
        table = paper_tables.build(self, layout, self.checked(measure or self.measures[0]))
        if table is None:
            raise InputError(f"Table {layout.number} needs {layout.needs}.")
        return table
