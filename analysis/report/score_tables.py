"""Tables of the cells' scores and diagnostics, in each game and across games."""

import math

from analysis.model.errors import listing
from analysis.model.options import DIAGNOSTICS
from analysis.report import frames
from analysis.report.table import Entry, Table, decimals_for, estimate_entry
from analysis.report.words import SCALES, capital, measure_name, span
from analysis.results import Results, scaling
from analysis.results.scores import Scored

_MOST_GAME_COLUMNS = 5
_MARK_NOTES = {
    "†": "† Includes diverged runs, which count at their untrained score from then on.",
    "‡": "‡ Tuning chose a value at the edge of its grid, so one beyond it might do better.",
}


def interval_note(cells: list[Scored]) -> str:
    several = any(len(cell.seeds) > 1 for cell in cells)
    return "Mean over n seeds [95% interval]." if several else "One seed, so no interval."


def cell_entry(cell: Scored | None, measure: str, decimals: int) -> Entry:
    if cell is None or measure not in cell.samples:
        return Entry("–")
    marks = "†" * bool(cell.cell.diverged) + "‡" * cell.at_edge(measure)
    return estimate_entry(cell.estimates[measure], decimals, marks)


def mark_notes(rows: list[list[Entry]]) -> list[str]:
    return [note for mark, note in _MARK_NOTES.items() if any(mark in e.text for row in rows for e in row)]


def cell_names(results: Results, cell: Scored) -> list[Entry]:
    """Its game, if it is the first of one of several, and its name."""
    game = results.names.game(cell.game) if cell is results.games[cell.game][0] else ""
    return [Entry(game)] * (len(results.games) > 1) + [Entry(results.names.cell(cell.levels))]


def name_headings(results: Results) -> list[str]:
    return ["Game"] * (len(results.games) > 1) + ["Cell"]


def _decimals(cells: list[Scored]) -> int:
    return decimals_for(cell.estimates[measure].value for cell in cells for measure in cell.samples)


def cells_table(results: Results, measure: str) -> Table:
    """A column for each game if there are a few, else for each measure."""
    if not 1 < len(results.games) <= _MOST_GAME_COLUMNS:
        return all_scores_table(results)
    names, rows = results.names, []
    decimals = {game: _decimals(cells) for game, cells in results.games.items()}
    at = {(cell.game, names.role(cell.levels)): cell for cell in results.cells}
    for levels in sorted({levels for _, levels in at}, key=names.cell_order):
        own = [at.get((game, levels)) for game in results.games]
        scores = [cell_entry(c, measure, decimals[c.game] if c else 0) for c in own]
        rows.append([Entry(names.cell(levels)), *scores, Entry(span(len(c.seeds) for c in own if c))])
    frame = frames.cells(results).query("measure == @measure")
    title = f"Each cell's {measure_name(results.cells, measure)}"
    header = ["Cell", *map(names.game, results.games), "n"]
    return Table(title, [header], rows, frame, [interval_note(results.cells), *mark_notes(rows)])


def all_scores_table(results: Results) -> Table:
    rows, measures = [], sorted(results.measures, key=lambda measure: measure == "best")
    for cells in results.games.values():
        decimals = _decimals(cells)
        for cell in cells:
            scores = (cell_entry(cell, measure, decimals) for measure in measures)
            rows.append([*cell_names(results, cell), *scores, Entry(str(len(cell.seeds)))])
    names = name_headings(results)
    header = [*names, *(capital(measure_name(results.cells, measure)) for measure in measures), "n"]
    title = "Each cell's scores" + "".join(
        f" on {results.names.game(g)}" for g in results.games if len(names) == 1
    )
    notes = [interval_note(results.cells), *mark_notes(rows)]
    return Table(title, [header], rows, frames.cells(results), notes, text_columns=len(names))


def diagnostics_table(results: Results) -> Table | None:
    shown = [name for name in DIAGNOSTICS if any(name in cell.estimates for cell in results.cells)]
    if not shown:
        return None

    def entry(cell: Scored, name: str) -> Entry:
        estimate = cell.estimates.get(name)
        return estimate_entry(estimate, decimals_for(estimate[:3])) if estimate else Entry("–")

    rows = [[*cell_names(results, cell), *(entry(cell, name) for name in shown)] for cell in results.cells]
    notes = [
        "Mean over seeds [95% interval], at each cell's preferred settings. A diverged run counts until it diverged.",
        *(f"{name}: {DIAGNOSTICS[name][0].lower()}{DIAGNOSTICS[name][1:]}." for name in shown),
        "diagnostic_effects.csv has the contrasts.",
    ]
    names = name_headings(results)
    title = "Diagnostics: mean over training"
    return Table(title, [[*names, *shown]], rows, frames.diagnostics(results), notes, text_columns=len(names))


def _baseline_note(results: Results) -> str:
    sources = listing(dict.fromkeys(b.source for b in results.baselines.values() if not math.isnan(b.human)))
    return f"Random play is 0 and the human 100. Baselines: {sources}."


def normalised_table(results: Results, measure: str) -> Table | None:
    rows = [
        [*cell_names(results, cell), estimate_entry(estimate, 1), Entry(str(len(cell.seeds)))]
        for (cell, own), estimate in results.normalised.items()
        if own == measure
    ]
    if not rows:
        return None
    names, frame = name_headings(results), frames.normalised(results).query("measure == @measure")
    title = f"Human-normalised score of each game (%): {measure_name(results.cells, measure)}"
    return Table(
        title, [[*names, "Score", "n"]], rows, frame, [_baseline_note(results)], text_columns=len(names)
    )


def aggregates_table(results: Results, measure: str) -> Table | None:
    shown = [aggregate for aggregate in results.aggregates if aggregate.measure == measure]
    if not shown:
        return None
    scale = shown[0].scale
    decimals = {scaling.HUMAN_PERCENT: 1, scaling.RANKS: 2}.get(scale) or _decimals(results.cells)
    rows = [
        [
            Entry(results.names.cell(own.levels)),
            *(estimate_entry(result.estimate, decimals) for result in own.estimates.values()),
            *(Entry(str(size)) for size in (len(own.samples), own.estimates["iqm"].n)),
        ]
        for own in shown
    ]
    title, notes = {
        scaling.HUMAN_PERCENT: ("Human-normalised score across games (%)", [_baseline_note(results)]),
        scaling.RANKS: ("Rank across games", [f"In {SCALES[scaling.RANKS]}."]),
    }.get(scale, ("Interquartile mean", []))
    notes.append("The IQM is the mean of the middle half of the runs. [95% interval]")
    if len({frozenset(own.samples) for own in shown}) > 1:
        notes.append("The rows cover different games, so they are not directly comparable.")
    header = [
        "Cell",
        *("IQM" if name == "iqm" else name.title() for name in shown[0].estimates),
        "Games",
        "n",
    ]
    frame = frames.aggregates(results).query("measure == @measure")
    return Table(f"{title}: {measure_name(results.cells, measure)}", [header], rows, frame, notes)
