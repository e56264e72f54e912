"""Everything that a study shows, worked out once."""

from dataclasses import dataclass

import pandas as pd

from analysis.design.contrasts import Design, checked_reference
from analysis.design.factors import find_factors
from analysis.design.grid import build_cells
from analysis.model.records import Inputs
from analysis.model.settings import SWITCHES, level_order
from analysis.results import frames
from analysis.results.baselines import find_baselines
from analysis.results.cautions import cautions
from analysis.results.effects import COLUMNS, diagnostic_rows, effect_rows
from analysis.results.scores import Scored, Scores


@dataclass(frozen=True)
class Results(Scores):
    cells: pd.DataFrame
    seeds: pd.DataFrame
    effects: pd.DataFrame
    normalised: pd.DataFrame
    aggregates: pd.DataFrame
    problems: pd.DataFrame
    diagnostics: pd.DataFrame
    diagnostic_effects: pd.DataFrame
    notes: list[str]


def analyse(inputs: Inputs) -> Results:
    runs, options, notes = inputs.runs, inputs.options, list(inputs.notes)
    factors = find_factors(runs, options, notes)
    cells, problems = build_cells(runs, factors)
    grid = [Scored(c.game, c.levels, c.seeds, c.rates, c.runs) for c in cells]
    asked = dict(pair.split("=", 1) for pair in options.reference)
    reference = checked_reference(asked, factors, [cell.levels for cell in grid])
    layouts = {
        game: tuple(c.levels for c in grid if c.game == game) for game in dict.fromkeys(c.game for c in grid)
    }
    shared = {layout: Design(factors, layout, reference) for layout in set(layouts.values())}
    designs = {game: shared[layout] for game, layout in layouts.items()}
    scores = Scores(runs, factors, grid, designs, find_baselines(grid, options, notes))
    if scores.is_recipe:
        grid.sort(key=lambda cell: (cell.game, cell.levels != designs[cell.game].full))
    else:
        grid.sort(key=lambda cell: (cell.game, level_order(cell.settings.get("q", SWITCHES["q"]))))
    rows = [row for m in scores.measures for row in effect_rows(grid, designs, scores.baselines, m, notes)]
    effects = pd.DataFrame(rows, columns=list(COLUMNS))
    return Results(
        **vars(scores),
        cells=frames.cells(scores),
        seeds=frames.seeds(scores),
        effects=effects,
        normalised=frames.normalised(scores),
        aggregates=frames.aggregates(scores),
        problems=frames.problems(scores, problems),
        diagnostics=frames.diagnostics(scores),
        diagnostic_effects=pd.DataFrame(diagnostic_rows(grid, designs), columns=list(COLUMNS)),
        notes=list(dict.fromkeys(notes + cautions(scores, effects))),
    )
