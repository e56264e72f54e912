"""A study's results as DataFrames, which are also the report's CSV files."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from analysis.design.cells import Levels
from analysis.design.grid import Problem
from analysis.model.settings import as_number
from analysis.results.baselines import aggregate_rows, human_normalised
from analysis.results.scores import Scored, Scores
from analysis.stats.samples import Sample

# A factor with one of these names gets the prefix `setting.`.
_RESULT_COLUMNS = {
    *("measure", "n", "mean", "ci_low", "ci_high", "best_of", "preferred_lr", "lr_at_edge", "diverged"),
    *("agent_steps", "updates", "baseline", "aggregate", "games", "estimate", "value", "status", "outcome"),
    "origin",
}


def cells(study: Scores) -> pd.DataFrame:
    return pd.DataFrame(
        _cell_columns(study, cell)
        | _summary(measure, sample)
        | {
            "best_of": cell.evaluations if measure == "best" else None,
            "preferred_lr": as_number(cell.rates[cell.preferred(measure)]),
            "lr_at_edge": cell.at_edge(measure),
            "diverged": cell.diverged,
            "agent_steps": cell.spent("step"),
            "updates": cell.spent("updates"),
        }
        for cell in study.grid
        for measure, sample in cell.samples.items()
    )


def seeds(study: Scores) -> pd.DataFrame:
    return pd.DataFrame(
        columns | {"measure": measure, "seed": seed, "value": value}
        for cell in study.grid
        for columns in [_cell_columns(study, cell)]
        for measure, sample in cell.samples.items()
        for seed, value in zip(sample.seeds, sample.values[0], strict=True)
    )


def diagnostics(study: Scores) -> pd.DataFrame:
    return pd.DataFrame(
        _cell_columns(study, cell) | _summary(name, sample)
        for cell in study.grid
        for name, sample in cell.diagnostics.items()
    )


def normalised(study: Scores) -> pd.DataFrame:
    return pd.DataFrame(
        _cell_columns(study, cell) | _summary(measure, sample) | {"baseline": baseline.source}
        for cell in study.grid
        if (baseline := study.baselines.get(cell.game))
        for measure, sample in human_normalised(cell, baseline).items()
    )


def aggregates(study: Scores) -> pd.DataFrame:
    rows = aggregate_rows(study.grid, study.baselines)
    return pd.DataFrame(_level_columns(study, levels) | row for levels, row in rows)


def problems(study: Scores, found: Sequence[Problem]) -> pd.DataFrame:
    return pd.DataFrame(
        {"game": p.game}
        | _level_columns(study, p.levels)
        | {"seed": p.seed, "lr": p.rate, "status": p.status, "outcome": p.outcome, "origin": p.source}
        for p in found
    )


def levels_in(study: Scores, frame: pd.DataFrame) -> list[Levels]:
    """Each row's levels, for one of the DataFrames above."""
    return [tuple(row) for row in frame[[_column(factor) for factor in study.factors]].to_numpy()]


def _column(factor: str) -> str:
    return f"setting.{factor}" if factor in _RESULT_COLUMNS else factor


def _level_columns(study: Scores, levels: Levels) -> dict[str, str]:
    return {_column(factor): level for factor, level in zip(study.factors, levels, strict=True)}


def _cell_columns(study: Scores, cell: Scored) -> dict[str, Any]:
    switches = {key: cell.settings[key] for key in ("replay", "target", "q") if key in cell.settings}
    return {"game": cell.game} | switches | _level_columns(study, cell.levels)


def _summary(measure: str, sample: Sample) -> dict[str, Any]:
    mean, low, high, *_ = sample.estimate()
    return {"measure": measure, "n": len(sample.seeds), "mean": mean, "ci_low": low, "ci_high": high}
