"""A study's results as DataFrames, which are also the report's CSV files."""

import json
from collections.abc import Iterable
from typing import Any

import pandas as pd

from analysis.design.factors import Levels
from analysis.model.options import DIAGNOSTICS
from analysis.model.settings import UNSET, as_number
from analysis.results import Results
from analysis.results.effects import Effect
from analysis.results.scores import Scored
from analysis.stats.intervals import Estimate

_SUMMARY = ("measure", "n", "mean", "ci_low", "ci_high")
_EFFECT_COLUMNS = (
    *("game", "measure", "effect", "estimate", "ci_low", "ci_high", "p_holm", "p", "kind", "difference"),
    *("given", "n", "games", "method", "scale", "detectable", "seeds_needed", "primary", "p_equivalence"),
    *("cells", "obstacle"),
)
# A factor with one of these names gets the prefix `setting.`.
_RESULT_COLUMNS = {
    *_SUMMARY,
    *("best_of", "preferred_lr", "lr_at_edge", "diverged", "agent_steps", "updates", "samples_per_update"),
    *("baseline", "aggregate", "games", "estimate", "value", "status", "outcome", "origin", "scale"),
    *("cell", "game_label", "setting", "chosen", "at_edge", "chosen_on"),
}


def cells(results: Results) -> pd.DataFrame:
    rows = []
    for cell in results.cells:
        for measure in cell.samples:
            rate = cell.choices(measure).get("lr")
            rows.append(
                _cell_columns(results, cell)
                | _summary(cell, measure, cell.estimates[measure])
                | {
                    "best_of": cell.cell.evaluations if measure == "best" else None,
                    "preferred_lr": as_number(rate.value if rate else cell.cell.settings.get("lr")),
                    "lr_at_edge": bool(rate and rate.at_edge),
                    "diverged": cell.cell.diverged,
                    "agent_steps": cell.cell.steps,
                    "updates": cell.cell.updates,
                    "samples_per_update": cell.cell.samples_per_update,
                    "game_label": results.names.game(cell.game),
                    "cell": results.names.cell(cell.levels),
                }
            )
    return pd.DataFrame(rows, columns=None if rows else ["game", *_SUMMARY])


def seeds(results: Results) -> pd.DataFrame:
    return pd.DataFrame(
        columns | {"measure": measure, "seed": seed, "value": value}
        for cell in results.cells
        for columns in [_cell_columns(results, cell)]
        for measure, sample in cell.samples.items()
        for seed, value in zip(cell.cell.seeds, sample.values[0].tolist(), strict=True)
    )


def effects(results: Results) -> pd.DataFrame:
    return effect_rows(results, results.effects)


def diagnostic_effects(results: Results) -> pd.DataFrame:
    return effect_rows(results, results.diagnostic_effects)


def effect_rows(results: Results, shown: Iterable[Effect]) -> pd.DataFrame:
    rows = (
        (
            *(e.game, e.measure, e.contrast.name, *e.estimate[:3], e.p_holm, e.estimate.p, *e.contrast[1:4]),
            *(e.result.n, len(e.setups), "paired" if e.result.paired else "welch", e.scale, e.detectable),
            *(e.seeds_needed, e.primary, e.p_equivalence, _cells_json(results, e), e.setups[0].obstacle),
        )
        for e in shown
    )
    return pd.DataFrame(rows, columns=list(_EFFECT_COLUMNS)).astype({"primary": bool})


def _cells_json(results: Results, effect: Effect) -> str:
    if not effect.primary:
        return ""
    factors = results.design.roles.factors
    needed = dict.fromkeys(cell.levels for setup in effect.setups for cell in setup.cells)
    return json.dumps([{f: v for f, v in zip(factors, own, strict=True) if v != UNSET} for own in needed])


def diagnostics(results: Results) -> pd.DataFrame:
    return pd.DataFrame(
        _cell_columns(results, cell) | _summary(cell, name, estimate)
        for cell in results.cells
        for name, estimate in cell.estimates.items()
        if name in DIAGNOSTICS
    )


def normalised(results: Results) -> pd.DataFrame:
    return pd.DataFrame(
        _cell_columns(results, cell)
        | _summary(cell, measure, estimate)
        | {"baseline": results.baselines[cell.game].source}
        for (cell, measure), estimate in results.normalised.items()
    )


def aggregates(results: Results) -> pd.DataFrame:
    return pd.DataFrame(
        _level_columns(results, own.levels)
        | {"measure": own.measure, "aggregate": name, "games": len(own.samples), "n": n}
        | _bounds("estimate", estimate)
        | {"scale": own.scale}
        for own in results.aggregates
        for name, (estimate, n, _) in own.estimates.items()
    )


def improvement(results: Results) -> pd.DataFrame:
    return pd.DataFrame(
        {"game": c.lead.game, "cell": results.names.cell(c.change.having)}
        | {"over": results.names.cell(c.change.lacking), "measure": "final", "games": len(c.games)}
        | _bounds("probability", c.improvement)
        for c in results.comparisons
        if not c.obstacle
    )


def tuning(results: Results) -> pd.DataFrame:
    measure = results.options.measure
    return pd.DataFrame(
        _cell_columns(results, cell)
        | {"setting": key, "value": value, "measure": cell.search[1] if cell.search else measure}
        | {"n": len(choice.tried[value])}
        | _bounds("mean", estimate)
        | {"chosen": value == choice.value, "at_edge": value == choice.value and choice.at_edge}
        | {"chosen_on": "seeds of its own" if cell.search else "the other seeds"}
        for cell in results.cells
        for key, choice in cell.choices(measure).items()
        if len(choice.tried) > 1
        for value, estimate in choice.estimates.items()
    )


def problems(results: Results) -> pd.DataFrame:
    tuned = results.design.roles.tuned
    return pd.DataFrame(
        {"game": p.game}
        | _level_columns(results, p.levels)
        | {"seed": p.seed}
        | ({} if "lr" in results.design.roles.factors else {"lr": ""})
        | {key: value for key, value in zip(tuned, p.candidate, strict=True) if value != UNSET}
        | {"status": p.status, "outcome": p.outcome, "origin": p.source}
        for p in results.design.problems
    )


def _level_columns(results: Results, levels: Levels) -> dict[str, str]:
    pairs = zip(results.design.roles.factors, levels, strict=True)
    return {f"setting.{factor}" if factor in _RESULT_COLUMNS else factor: level for factor, level in pairs}


def _cell_columns(results: Results, cell: Scored) -> dict[str, Any]:
    settings = cell.cell.settings
    switches = {key: settings[key] for key in ("replay", "target", "q") if key in settings}
    return {"game": cell.game} | switches | _level_columns(results, cell.levels)


def _summary(cell: Scored, measure: str, estimate: Estimate) -> dict[str, Any]:
    return {"measure": measure, "n": len(cell.seeds)} | _bounds("mean", estimate)


def _bounds(name: str, estimate: Estimate) -> dict[str, float]:
    return {name: estimate.value, "ci_low": estimate.low, "ci_high": estimate.high}
