"""Everything that a study shows, worked out once."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

from analysis.design import Design, find_design
from analysis.design.factors import Levels
from analysis.design.names import Names
from analysis.model.errors import InputError, count, listing
from analysis.model.options import MEASURES, Options
from analysis.model.records import Baseline, Inputs, Record
from analysis.model.runs import Run
from analysis.model.settings import ACROSS_GAMES
from analysis.results import cautions, effects, scaling
from analysis.results.baselines import find_baselines
from analysis.results.cautions import Floor, Unlearned
from analysis.results.comparisons import Comparison, find_comparisons
from analysis.results.curves import Line, line_so_far
from analysis.results.effects import Effect
from analysis.results.scaling import Aggregate
from analysis.results.scores import Scored
from analysis.stats.intervals import Estimate


@dataclass(frozen=True)
class Results:
    options: Options
    flags: Options  # those of the options that the user gave just now
    record: Record | None
    design: Design
    cells: list[Scored]
    lines: list[Line]
    comparisons: list[Comparison]
    effects: list[Effect]
    diagnostic_effects: list[Effect]
    scale: str  # of the effects across games
    baselines: dict[str, Baseline]
    floors: dict[str, Floor]
    unlearned: list[Unlearned]
    normalised: dict[tuple[Scored, str], Estimate]
    aggregates: list[Aggregate]
    notes: list[str]  # what the inputs had lost, what was assumed, and what to read with care
    left_out: list[str]  # which exploratory effects are missing

    @property
    def names(self) -> Names:
        return self.design.names

    @cached_property
    def games(self) -> dict[str, list[Scored]]:
        return _by_game(self.cells)

    @cached_property
    def measures(self) -> list[str]:
        return [m for m in MEASURES if any(m in cell.samples for cell in self.cells)] or list(MEASURES)

    def runs_to_save(self) -> list[Run]:
        """Each is told where its search ended at an edge, since the search itself is not saved."""
        edges = {
            id(run): frozenset(key for key, choice in cell.choices(cell.search[1]).items() if choice.at_edge)
            for cell in self.cells
            if cell.search
            for run in cell.cell.all_runs
        }
        return [replace(run, at_edge=edges.get(id(run), run.at_edge)) for run in self.design.runs]

    def only(self, games: Collection[str], cells: Collection[Levels]) -> Results:
        """Fewer games and cells to show. No number changes, and none that rests on other games is kept."""

        def shows(effect: Effect) -> bool:
            return all(s.game in games and all(c.levels in cells for c in s.cells) for s in effect.setups)

        return replace(
            self,
            cells=[cell for cell in self.cells if cell.game in games and cell.levels in cells],
            lines=[line for line in self.lines if line.game in games and line.levels in cells],
            comparisons=[comparison for comparison in self.comparisons if shows(comparison.lead)],
            effects=list(filter(shows, self.effects)),
            normalised={
                k: v for k, v in self.normalised.items() if k[0].game in games and k[0].levels in cells
            },
            aggregates=[a for a in self.aggregates if a.levels in cells and set(a.samples) <= set(games)],
        )


def analyse(inputs: Inputs, flags: Options) -> Results:
    options, design = inputs.options, find_design(inputs, flags)
    cells = _scored(design, inputs)
    games = _by_game(list(cells.values()))
    baselines = find_baselines({game: own[0].cell.settings for game, own in games.items()}, inputs)
    common = scaling.find_scaling(games, baselines)
    normalised = scaling.human_normalised(games, baselines)
    setups = [] if options.partial else effects.find_setups(design, cells)
    found = effects.score_effects(setups, common, options.margin)
    _check_margin(options.margin, [effect for effect in found if effect.primary])
    place = {game: i for i, game in enumerate((ACROSS_GAMES, *games))}
    found.sort(key=lambda effect: (MEASURES.index(effect.measure), place[effect.game]))

    full_agents = {name: cells[name, game.layout.full] for name, game in design.games.items() if game.layout}
    floors = cautions.find_floors(full_agents, baselines)
    notes = [*inputs.notes, *design.notes, *cautions.cautions(design, cells, setups, found, options)]
    if normalised and (lacking := games.keys() - {cell.game for cell, _ in normalised}):
        notes.append(
            f"Not on the human scale, for lack of a human score: {listing(sorted(lacking))}. See --baselines."
        )
    lines = [Line(*key, cell) for key, cell in cells.items()]
    if options.partial:
        lines = [line_so_far(*key, runs, design.roles, options.sign) for key, runs in design.started.items()]
    return Results(
        options,
        flags,
        inputs.record,
        design,
        list(cells.values()),
        lines,
        find_comparisons(setups, found, design, options.sign),
        found,
        effects.diagnostic_effects(setups),
        common.name,
        baselines,
        floors,
        [] if options.partial else list(cautions.unlearned(list(full_agents.values()), floors, options.sign)),
        {key: sample.estimate() for key, sample in normalised.items()},
        [] if options.partial else scaling.aggregates(games, normalised, common, design.names),
        list(dict.fromkeys(notes)),
        list(cautions.left_out(design)),
    )


def _scored(design: Design, inputs: Inputs) -> dict[tuple[str, Levels], Scored]:
    tuned, sign = design.roles.tuned, inputs.options.sign
    measure = inputs.record.search.measure if inputs.record and inputs.record.search else ""
    searches = {key: (Scored(cell, tuned, sign), measure) for key, cell in design.searched.items()}
    cells = {(cell.game, cell.levels): cell for game in design.games.values() for cell in game.cells}
    return {key: Scored(cell, tuned, sign, searches.get(key)) for key, cell in cells.items()}


def _by_game(cells: list[Scored]) -> dict[str, list[Scored]]:
    games = defaultdict(list)
    for cell in cells:
        games[cell.game].append(cell)
    return dict(games)


def _check_margin(margin: float | None, primary: list[Effect]) -> None:
    """A margin meant in raw score would make every effect across games negligible."""
    across = [effect for effect in primary if effect.game == ACROSS_GAMES]
    if margin and across and margin >= 0.5:
        raise InputError(
            f"--margin {margin:g} is too large for the scale across {count(len(across[0].setups), 'game')} "
            f"({across[0].scale}). Give one below 0.5, such as 0.05, or choose a game with --where game=NAME."
        )
