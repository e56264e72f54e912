"""Extended Data Tables 3 and 4, in the paper's layout and beside its numbers."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from analysis.model import paper
from analysis.model.errors import count, listing
from analysis.model.settings import UNSET
from analysis.report.paper_layouts import TABLE3, TABLE4, Grid, Layout, columns_filled, grid_of, has_printed
from analysis.report.score_tables import cell_entry, interval_note, mark_notes
from analysis.report.table import Entry, Table, decimals_for, number
from analysis.report.words import measure_name, span
from analysis.results import Results
from analysis.results.scores import Scored


def for_files(results: Results) -> Iterator[tuple[str, Table]]:
    """Each file's stem and table. One that is half empty and has no column for a part would only mislead."""
    levels = {
        cell.cell.settings.get(key, "on") for cell in results.cells for key in ("replay", "target", "q")
    }
    has_other_parts = not levels <= {"on", "off", "conv", "mlp", "linear"}
    for layout in (TABLE3, TABLE4):
        for measure in results.measures:
            grid = grid_of(results, layout, measure)
            misleads = (
                has_other_parts and 2 * columns_filled(grid) <= len(layout.columns) and not has_printed(grid)
            )
            if not misleads and (table := build(results, layout, measure)):
                yield f"table{layout.number}" + f"_{measure}" * (measure != results.measures[0]), table


def filled(results: Results, measure: str) -> list[Table]:
    """Those that the study fills, or where it can be set beside the paper's numbers."""
    tables = (build(results, layout, measure) for layout, _ in _filled_grids(results, measure))
    return list(filter(None, tables))


def for_the_top(results: Results, measure: str) -> tuple[list[Table], bool]:
    """The tables to show first, and whether they hold every cell of the primary comparisons.

    Beside the paper's own numbers they are on its measure. Without those, they are shown only if they fit.
    """
    grids = [grid for _, grid in _filled_grids(results, measure)]
    shown = {cell for grid in grids for cells in grid.values() for cell in cells}
    compared = {cell for c in results.comparisons for setup in c.lead.setups for cell in setup.cells}
    fits = bool(compared) and compared <= shown
    if any(map(has_printed, grids)):
        return filled(results, results.measures[0]), fits
    return filled(results, measure) if fits else [], fits


def _filled_grids(results: Results, measure: str) -> Iterator[tuple[Layout, Grid]]:
    for layout in (TABLE3, TABLE4):
        grid = grid_of(results, layout, measure)
        if columns_filled(grid) == len(layout.columns) or (has_printed(grid) and columns_filled(grid) > 1):
            yield layout, grid


def build(results: Results, layout: Layout, measure: str) -> Table | None:
    """None if the results has none of the table's cells."""
    grid = grid_of(results, layout, measure)
    shown = [cell for cells in grid.values() for cell in cells if cell]
    if layout is TABLE4:
        if not any(cell.cell.settings.get("q") == "linear" for cell in shown):
            return None
    elif not any("replay" in cell.cell.settings or "target" in cell.cell.settings for cell in shown):
        return None

    rows, records, compared = [], [], []
    for game, cells in grid.items():
        own = [cell for cell in cells if cell]
        atari = paper.game_of(own[0].cell.settings)
        theirs = [paper.printed(layout.number, atari, column.name) for column in layout.columns]
        decimals = decimals_for(cell.samples[measure].mean for cell in own)
        sizes = [str(len(cell.seeds)) if cell else "–" for cell in cells]
        n = str(len(own[0].seeds)) if len({len(cell.seeds) for cell in own}) == 1 else "/".join(sizes)
        rows.append(
            [
                Entry(results.names.game(game)),
                *(cell_entry(cell, measure, decimals) for cell in cells),
                Entry(n),
            ]
        )
        if None not in theirs:
            compared += own
            rows.append([Entry("  paper"), *(Entry(number(value or 0.0, 1)) for value in theirs), Entry("")])
        record: dict[str, Any] = {"game": game}
        for column, cell, value in zip(layout.columns, cells, theirs, strict=True):
            record |= {f"{column.name}{suffix}": v for suffix, v in _numbers(cell, measure, value).items()}
        records.append(record | {"measure": measure})

    header = [["", *line, ""] for line in zip(*(column.heading for column in layout.columns), strict=True)]
    header[-1][0], header[-1][-1] = "Game", "n"
    notes = [
        interval_note(shown),
        *_measure_note(measure, shown),
        *_held_note(results, layout, shown),
        _budget_note(shown),
    ]
    notes += mark_notes(rows) + _protocol_notes(layout, compared, measure)
    title = f"Table {layout.number}. {layout.subject}: {measure_name(shown, measure)}"
    return Table(title, header, rows, pd.DataFrame(records), notes)


def _numbers(cell: Scored | None, measure: str, theirs: float | None) -> dict[str, float | None]:
    mean, low, high = cell.estimates[measure][:3] if cell else (math.nan,) * 3
    return {
        "": mean,
        "_ci_low": low,
        "_ci_high": high,
        "_n": len(cell.seeds) if cell else 0,
        "_paper": theirs,
        "_agent_steps": cell.cell.steps if cell else None,
        "_updates": cell.cell.updates if cell else None,
    }


def _measure_note(measure: str, cells: list[Scored]) -> list[str]:
    if measure == "best":
        return ["Each seed's highest evaluation at any learning rate: the paper's measure, which overshoots."]
    tuned = any(len(cell.cell.candidates) > 1 for cell in cells)
    return ["Each seed at the tuned values that the other seeds prefer."] if tuned else []


def _held_note(results: Results, layout: Layout, cells: list[Scored]) -> list[str]:
    held = {
        key: dict.fromkeys(cell.cell.settings.get(key, UNSET) for cell in cells)
        for key in (*results.design.roles.factors, "q")
    }
    if layout is TABLE4:
        held["q"].pop("linear")
    said = [
        f"{key}={'/'.join(levels)}"
        for key, levels in held.items()
        if key not in layout.columns[0].switches
        and set(levels) - {UNSET}
        and (key in results.design.roles.factors or set(levels) != {"conv"})
    ]
    return [f"{'DQN is' if layout is TABLE4 else 'All with'} {', '.join(said)}."] if said else []


def _budget_note(cells: list[Scored]) -> str:
    steps = span(cell.cell.steps for cell in cells) or "an unrecorded number of"
    updates = span(cell.cell.updates for cell in cells) or "an unrecorded number of"
    runs = count(sum(len(cell.cell.all_runs) for cell in cells), "run")
    return f"{runs}, each with {steps} interactions (agent steps) and {updates} updates."


def _protocol_notes(layout: Layout, cells: list[Scored], measure: str) -> list[str]:
    if not cells:
        return []
    ours: dict[tuple[str, str], dict[str, None]] = {}
    for cell in cells:
        steps = cell.cell.steps
        measured = {} if math.isnan(steps) else {"steps": f"{steps:.0f}"}
        for key, (value, theirs) in paper.deviations(measured | cell.cell.settings).items():
            ours.setdefault((key, theirs), {})[value] = None
    differences = [f"{key} {'/'.join(values)} (paper {theirs})" for (key, theirs), values in ours.items()]
    if measure != "best" or {cell.cell.evaluations for cell in cells} != {paper.EVALUATIONS}:
        differences.append(f"{measure_name(cells, measure)} (paper best of {paper.EVALUATIONS})")
    source = f"Paper: {paper.CITATION}, Extended Data Table {layout.number}, which gives no interval."
    if differences:
        return [source, f"Ours differs: {listing(differences, len(differences))}."]
    return [source, "No recorded setting differs from the paper's protocol."]
