"""Extended Data Tables 3 and 4, in the paper's layout and beside its numbers."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import pandas as pd

from analysis.model import paper
from analysis.model.errors import count, listing
from analysis.model.settings import SWITCHES, UNSET
from analysis.report.table import Entry, Table, decimals_for, number
from analysis.report.tables import cell_entry, interval_note, mark_notes, measure_name
from analysis.results import Results
from analysis.results.scores import Scored


class Column(NamedTuple):
    name: str  # as in the paper's data file
    heading: tuple[str, ...]
    switches: dict[str, str]


class Layout(NamedTuple):
    number: int
    subject: str
    needs: str
    columns: tuple[Column, ...]


TABLE3 = Layout(
    3,
    "Replay and the target network",
    "runs with replay or target set to on or off. --factor replay=NAME maps another name",
    tuple(
        Column(
            f"{'no_' * (replay == 'off')}replay_{'no_' * (target == 'off')}target",
            tuple(
                f"{'With' if level == 'on' else 'Without'} {part}"
                for level, part in ((replay, "replay"), (target, "target Q"))
            ),
            {"replay": replay, "target": target},
        )
        for replay in ("on", "off")
        for target in ("on", "off")
    ),
)
TABLE4 = Layout(
    4,
    "The deep network against a linear one",
    "runs with q=linear, with replay and target on. --factor q=NAME maps another name",
    (
        Column("dqn", ("DQN",), {"replay": "on", "target": "on"}),
        Column("linear", ("Linear",), {"replay": "on", "target": "on", "q": "linear"}),
    ),
)


def build(study: Results, layout: Layout, measure: str) -> Table | None:
    """None if the study has none of the table's cells."""
    grid = {game: [_find(study, game, column, measure) for column in layout.columns] for game in study.games}
    grid = {game: cells for game, cells in grid.items() if any(cells)}
    shown = [cell for cells in grid.values() for cell in cells if cell]
    if layout is TABLE4:
        if not any(cell.settings.get("q") == "linear" for cell in shown):
            return None
    elif not any("replay" in cell.settings or "target" in cell.settings for cell in shown):
        return None

    rows, records, compared = [], [], []
    for game, cells in grid.items():
        own = [cell for cell in cells if cell]
        atari = paper.game_of(own[0].settings)
        theirs = [paper.printed(layout.number, atari, column.name) for column in layout.columns]
        decimals = decimals_for(cell.samples[measure].mean for cell in own)
        sizes = [str(len(cell.seeds)) if cell else "–" for cell in cells]
        n = str(len(own[0].seeds)) if len({len(cell.seeds) for cell in own}) == 1 else "/".join(sizes)
        rows.append([Entry(game), *(cell_entry(cell, measure, decimals) for cell in cells), Entry(n)])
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
        *_held_note(study, layout, shown),
        _budget_note(shown),
    ]
    notes += mark_notes(rows) + _protocol_notes(layout, compared, measure)
    title = f"Table {layout.number}. {layout.subject}: {measure_name(shown, measure)}"
    return Table(title, header, rows, pd.DataFrame(records), notes)


def compares(table: Table) -> bool:
    """Whether a row holds two numbers or more, ours or the paper's."""
    ours, theirs = (table.frame.filter(regex=f"_{suffix}$") for suffix in ("n", "paper"))
    return bool(((ours > 0).sum(axis=1) + theirs.notna().sum(axis=1) > 1).any())


def _find(study: Results, game: str, column: Column, measure: str) -> Scored | None:
    """The cell with the column's switches, and the other factors at the reference."""
    design = study.designs[game]
    changes = {
        i: column.switches[f]
        for i, f in enumerate(study.factors)
        if column.switches.get(f) and design.levels[i] != [UNSET]
    }
    levels = design.find(design.moved(changes))
    for cell in study.cells_of(game):
        if cell.levels == levels and measure in cell.samples:
            matches = all(
                cell.settings.get(key, SWITCHES[key]) == level for key, level in column.switches.items()
            )
            return (
                cell
                if matches and not (column.name == "dqn" and cell.settings.get("q") == "linear")
                else None
            )
    return None


def _numbers(cell: Scored | None, measure: str, theirs: float | None) -> dict[str, float | None]:
    mean, low, high = cell.samples[measure].estimate()[:3] if cell else (math.nan,) * 3
    return {
        "": mean,
        "_ci_low": low,
        "_ci_high": high,
        "_n": len(cell.seeds) if cell else 0,
        "_paper": theirs,
        "_agent_steps": cell.spent("step") if cell else None,
        "_updates": cell.spent("updates") if cell else None,
    }


def _measure_note(measure: str, cells: list[Scored]) -> list[str]:
    if measure == "best":
        return ["Each seed's highest evaluation at any learning rate: the paper's measure, which overshoots."]
    tuned = any(len(cell.rates) > 1 for cell in cells)
    return ["Each seed at the learning rate that the other seeds prefer."] if tuned else []


def _held_note(study: Results, layout: Layout, cells: list[Scored]) -> list[str]:
    held = {
        key: dict.fromkeys(cell.settings.get(key, UNSET) for cell in cells) for key in (*study.factors, "q")
    }
    if layout is TABLE4:
        held["q"].pop("linear")
    said = [
        f"{key}={'/'.join(levels)}"
        for key, levels in held.items()
        if key not in layout.columns[0].switches
        and set(levels) - {UNSET}
        and (key in study.factors or set(levels) != {"conv"})
    ]
    return [f"{'DQN is' if layout is TABLE4 else 'All with'} {', '.join(said)}."] if said else []


def _range(values: Iterable[float], noun: str) -> str:
    known = sorted({value for value in values if not math.isnan(value)})
    if not known:
        return f"an unrecorded number of {noun}"
    return f"{known[0]:,.0f}" + (f" to {known[-1]:,.0f}" if len(known) > 1 else "") + f" {noun}"


def _budget_note(cells: list[Scored]) -> str:
    steps = _range((cell.spent("step") for cell in cells), "interactions (agent steps)")
    updates = _range((cell.spent("updates") for cell in cells), "updates")
    return f"{count(sum(len(cell.all_runs) for cell in cells), 'run')}, each with {steps} and {updates}."


def _protocol_notes(layout: Layout, cells: list[Scored], measure: str) -> list[str]:
    if not cells:
        return []
    protocol = paper.protocol()
    ours: dict[str, dict[str, None]] = {}
    for cell in cells:
        steps = cell.spent("step")
        measured = {} if math.isnan(steps) else {"steps": f"{steps:.0f}"}
        for key, value in paper.deviations(measured | cell.settings).items():
            ours.setdefault(key, {})[value] = None
    differences = [f"{key} {'/'.join(values)} (paper {protocol[key]})" for key, values in ours.items()]
    if measure != "best" or {cell.evaluations for cell in cells} != {paper.EVALUATIONS}:
        differences.append(f"{measure_name(cells, measure)} (paper best of {paper.EVALUATIONS})")
    source = f"Paper: {paper.CITATION}, Extended Data Table {layout.number}, which gives no interval."
    if differences:
        return [source, f"Ours differs: {listing(differences, len(differences))}."]
    return [source, "No recorded setting differs from the paper's protocol."]
