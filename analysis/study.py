"""The API: `load` a study in one call, then ask it for DataFrames, tables and figures."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analysis import effects, findings, paper, paper_tables, tables
from analysis.baselines import aggregate_rows, find_baselines, human_normalised
from analysis.cells import Cell, Levels, build_cells
from analysis.design import Design, checked_reference
from analysis.errors import InputError, listing
from analysis.factors import find_factors
from analysis.options import MEASURES, Options, PathArgument
from analysis.output import check_inputs, write_new_file
from analysis.readers import read_runs
from analysis.render import Table, csv_text
from analysis.runs import CURVES, Run
from analysis.samples import Sample
from analysis.settings import SWITCHES, UNSET, as_number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A factor with one of these names gets the prefix `setting.` in DataFrames and files.
_RESULT_COLUMNS = {
    *(
        "measure",
        "n",
        "mean",
        "ci_low",
        "ci_high",
        "best_of",
        "preferred_lr",
        "lr_at_edge",
        "diverged",
        "baseline",
    ),
    *("agent_steps", "updates", "aggregate", "games", "estimate", "value", "status", "outcome", "origin"),
}


def load(
    *inputs: PathArgument,
    score: str = "score",
    step: str | None = None,
    seed: str | None = None,
    game: str | None = None,
    lr: str | None = None,
    factors: Sequence[str] = (),
    ignore: Sequence[str] = (),
    name_pattern: str | None = None,
    env: str | None = None,
    decimal: str | None = None,
    reference: Mapping[str, object] | None = None,
    baselines: PathArgument | None = None,
) -> "Study":
    """Reads run folders, long CSV files and W&B exports, in any mix. The keywords are the command's flags."""
    options = Options(
        score, step, seed, game, lr, factors, ignore, name_pattern, env, decimal, reference or {}, baselines
    )
    return Study.read(inputs, options)


class Study:
    """Runs sorted into cells. Every interval is a 95% interval over seeds."""

    def __init__(self, runs: list[Run], options: Options, notes: Iterable[str] = ()) -> None:
        self.runs, self._notes = runs, list(notes)
        self.factors = find_factors(runs, options, self._notes)
        self.grid, self._problems = build_cells(runs, self.factors)
        reference = checked_reference(options.reference, self.factors, [cell.levels for cell in self.grid])
        self.games = list(dict.fromkeys(cell.game for cell in self.grid))
        self.measures = [m for m in MEASURES if any(m in cell.samples for cell in self.grid)]
        self.baselines = find_baselines(self.grid, options, self._notes)
        layouts = {game: tuple(cell.levels for cell in self.cells_of(game)) for game in self.games}
        designs = {layout: Design(self.factors, layout, reference) for layout in set(layouts.values())}
        self.designs = {game: designs[layout] for game, layout in layouts.items()}
        self.grid.sort(key=lambda cell: (cell.game, cell.levels != self.designs[cell.game].full))

    @classmethod
    def read(cls, inputs: Sequence[PathArgument], options: Options) -> "Study":
        notes: list[str] = []
        return cls(read_runs(check_inputs(inputs, options), options, notes), options, notes)

    @cached_property
    def cells(self) -> pd.DataFrame:
        """A row for each game, combination of factors and measure: cells.csv."""
        return pd.DataFrame(
            self._cell_columns(cell)
            | _summary(measure, sample)
            | {
                "best_of": cell.evaluations if measure == "best" else None,
                "preferred_lr": as_number(cell.rates[cell.preferred(measure)]),
                "lr_at_edge": cell.at_edge(measure),
                "diverged": cell.diverged,
                "agent_steps": cell.spent("step"),
                "updates": cell.spent("updates"),
            }
            for cell in self.grid
            for measure, sample in cell.samples.items()
        )

    @cached_property
    def seeds(self) -> pd.DataFrame:
        """The one number for each seed that every interval rests on."""
        return pd.DataFrame(
            columns | {"measure": measure, "seed": seed, "value": value}
            for cell in self.grid
            for columns in [self._cell_columns(cell)]
            for measure, sample in cell.samples.items()
            for seed, value in zip(sample.seeds, sample.values[0], strict=True)
        )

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
        return pd.DataFrame(
            self._cell_columns(cell)
            | _summary(measure, sample)
            | {"baseline": self.baselines[cell.game].source}
            for cell in self.grid
            if cell.game in self.baselines
            for measure, sample in human_normalised(cell, self.baselines[cell.game]).items()
        )

    @cached_property
    def aggregates(self) -> pd.DataFrame:
        """The mean, median and IQM of the human-normalised scores across games."""
        return pd.DataFrame(
            self._level_columns(levels) | row for levels, row in aggregate_rows(self.grid, self.baselines)
        )

    @cached_property
    def problems(self) -> pd.DataFrame:
        """Runs that diverged, failed, are unfinished or are missing, and how each was treated."""
        return pd.DataFrame(
            {"game": p.game}
            | self._level_columns(p.levels)
            | {"seed": p.seed, "lr": p.rate, "status": p.status, "outcome": p.outcome, "origin": p.source}
            for p in self._problems
        )

    @cached_property
    def curves(self) -> pd.DataFrame:
        """Every evaluation of every run, with the settings needed to rebuild the tables: the long CSV."""
        odd = [
            key for run in self.runs if paper.game_of(run.settings) for key in paper.deviations(run.settings)
        ]
        wanted = dict.fromkeys(
            ("env", "game", *SWITCHES, *self.factors, "steps", "eval.every", *odd, "lr", "seed")
        )
        keys = [key for key in wanted if any(key in run.settings for run in self.runs)]
        described = pd.DataFrame(
            {key: run.settings.get(key, UNSET) for key in keys}
            | {"status": run.status or "", "cause": run.cause}
            for run in self.runs
        )
        # A run without evaluations keeps one blank row, so that it is still listed when read back.
        lengths = [max(1, len(run.curves["step"])) for run in self.runs]
        frame = described.loc[described.index.repeat(lengths)].reset_index(drop=True)
        for name in ("step", "score", *CURVES):
            if any(name in run.curves for run in self.runs):
                parts = (run.curves.get(name, ()) for run in self.runs)
                frame[name] = np.concatenate(
                    [p if len(p) else np.full(n, np.nan) for p, n in zip(parts, lengths, strict=True)]
                )
        return frame.drop(columns=[name for name in ("status", "cause") if not described[name].any()])

    @property
    def notes(self) -> list[str]:
        """What the inputs had lost, what was assumed, and what to read with care."""
        self.effects  # noqa: B018 (scaling the games adds notes)
        return list(dict.fromkeys(self._notes + findings.cautions(self)))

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
        if any(run.kept != "curve" for run in self.runs):
            raise InputError(
                "A long CSV needs every run's curve by agent step. Use `python -m analysis.export`."
            )
        frame = self.curves.copy()
        frame["game"] = [
            g.removeprefix(f"{e}/")
            for g, e in zip(frame["game"], frame.get("env", frame["game"]), strict=True)
        ]
        write_new_file(Path(path), csv_text(frame).encode())

    def cells_of(self, game: str) -> list[Cell]:
        return [cell for cell in self.grid if cell.game == game]

    def label(self, levels: Levels) -> str:
        """A cell's name. With many factors, only how it differs from the full recipe."""
        pairs = [(f, level) for f, level in zip(self.factors, levels, strict=True) if level != UNSET]
        if len(self.factors) > 3:
            full = dict(zip(self.factors, self.designs[self.games[0]].full, strict=True))
            return ", ".join(f"{f}={level}" for f, level in pairs if level != full[f]) or "full recipe"
        return ", ".join(f"{factor}={level}" for factor, level in pairs) or "all runs"

    def levels_in(self, frame: pd.DataFrame) -> list[Levels]:
        """Each row's levels, for a DataFrame that this study made."""
        return [tuple(row) for row in frame[[_column(factor) for factor in self.factors]].to_numpy()]

    def checked(self, measure: str) -> str:
        if measure not in self.measures:
            raise InputError(f"This study has no measure {measure!r}. Choose from {listing(self.measures)}.")
        return measure

    def __repr__(self) -> str:
        return f"<Study: {findings.overview(self)}>"

    def _paper_table(self, layout: paper_tables.Layout, measure: str | None) -> Table:
        table = paper_tables.build(self, layout, self.checked(measure or self.measures[0]))
        if table is None:
            raise InputError(f"Table {layout.number} needs {layout.needs}.")
        return table

    def _level_columns(self, levels: Levels) -> dict[str, str]:
        return {_column(factor): level for factor, level in zip(self.factors, levels, strict=True)}

    def _cell_columns(self, cell: Cell) -> dict[str, Any]:
        switches = {key: cell.settings[key] for key in ("replay", "target", "q") if key in cell.settings}
        return {"game": cell.game} | switches | self._level_columns(cell.levels)


def _column(factor: str) -> str:
    return f"setting.{factor}" if factor in _RESULT_COLUMNS else factor


def _summary(measure: str, sample: Sample) -> dict[str, Any]:
    mean, low, high, *_ = sample.estimate()
    return {"measure": measure, "n": len(sample.seeds), "mean": mean, "ci_low": low, "ci_high": high}
