"""Tables of cells, effects, human-normalised scores and runs that went wrong, for any design."""

import math
from typing import TYPE_CHECKING

import pandas as pd

from analysis.baselines import AGGREGATES
from analysis.cells import Cell
from analysis.errors import listing
from analysis.intervals import ALPHA
from analysis.render import Entry, Table, decimals_for, estimate_entry, number, p_text
from analysis.settings import ACROSS_GAMES

if TYPE_CHECKING:
    from analysis.study import Study

INTERVAL_NOTE = "Mean over n seeds [95% interval]."
_MARK_NOTES = {
    "†": "† Includes diverged runs, which count at their untrained score from then on.",
    "‡": "‡ The preferred learning rate is at the edge of the grid, so another might do better.",
}


def measure_name(cells: list[Cell], measure: str) -> str:
    if measure == "best":
        counts = sorted({cell.evaluations for cell in cells if measure in cell.samples})
        return f"best of {counts[0]}" + (f" to {counts[-1]}" if len(counts) > 1 else "")
    return {"final": "final score", "auc": "mean score over training"}[measure]


def cell_entry(cell: Cell | None, measure: str, decimals: int) -> Entry:
    if cell is None or measure not in cell.samples:
        return Entry("–")
    mean, low, high, *_ = cell.samples[measure].estimate()
    return estimate_entry(mean, low, high, decimals, "†" * bool(cell.diverged) + "‡" * cell.at_edge(measure))


def mark_notes(rows: list[list[Entry]]) -> list[str]:
    return [note for mark, note in _MARK_NOTES.items() if any(mark in e.text for row in rows for e in row)]


def cells_table(study: "Study") -> Table:
    rows = []
    for game in study.games:
        cells = study.cells_of(game)
        decimals = decimals_for(sample.mean for cell in cells for sample in cell.samples.values())
        for cell in cells:
            names = [game if cell is cells[0] else "", study.label(cell.levels), str(len(cell.seeds))]
            rows.append([*map(Entry, names), *(cell_entry(cell, m, decimals) for m in study.measures)])
    header = [
        "Game",
        "Cell",
        "n",
        *(measure_name(study.grid, m) if m == "best" else m for m in study.measures),
    ]
    notes = [INTERVAL_NOTE, *mark_notes(rows)]
    return Table("Scores of every cell", [header], rows, study.cells, notes, text_columns=2)


def effects_table(study: "Study", measure: str, game: str | None) -> Table:
    frame = study.effects[study.effects["measure"] == measure]
    tests = int(frame["p"].notna().sum())
    frame = frame if game is None else frame[frame["game"] == game]
    several = frame["game"].nunique() > 1
    rows = []
    for name, own in frame.groupby("game", sort=False):
        decimals = decimals_for(own["estimate"])
        for i, row in enumerate(own.itertuples()):
            held = f" | {row.given}" if row.given and row.kind != "simple" else ""
            difference = "interaction" if row.kind == "interaction" else row.difference
            rows.append(
                [
                    *[Entry("" if i else str(name))] * several,
                    Entry(row.effect + held),
                    Entry(difference),
                    estimate_entry(row.estimate, row.ci_low, row.ci_high, decimals),
                    Entry(p_text(row.p_holm) + ("*" if row.p_holm < ALPHA else "")),
                    Entry(str(row.n)),
                    Entry(number(row.detectable, decimals)),
                    Entry(number(row.seeds_needed, 0)),
                ]
            )
    header = ["Game"] * several + ["Effect", "Difference", "Estimate", "Holm p", "n", "Detects", "Needs n"]
    games = list(frame["game"].unique())
    notes = [
        "An interaction is the difference of those differences, and depends on the scale.",
        *["Across games (all), random play is 0 and the full agent 1."] * (ACROSS_GAMES in games),
        *["A game's effects are in raw score."] * (games != [ACROSS_GAMES]),
        f"* Holm p < {ALPHA} over all {tests} tests of this measure; the 95% intervals are not corrected.",
        "Detects: the smallest effect that one test finds with 80% power. Needs n: the seeds for that power "
        "if the estimate is true.",
        *["Cells without shared seeds are compared by Welch's t."] * bool((frame["method"] == "welch").any()),
    ]
    where = "" if len(games) != 1 else " across games" if games == [ACROSS_GAMES] else f" on {games[0]}"
    title = f"Effects{where}: {measure_name(study.grid, measure)}"
    return Table(title, [header], rows, frame.reset_index(drop=True), notes, text_columns=2 + several)


def _baseline_note(study: "Study") -> str:
    sources = listing(dict.fromkeys(b.source for b in study.baselines.values() if not math.isnan(b.human)))
    return f"Random play is 0 and the human 100. Baselines: {sources}."


def normalised_table(study: "Study", measure: str) -> Table | None:
    if study.normalised.empty:
        return None
    frame = study.normalised[study.normalised["measure"] == measure]
    rows = [
        [
            Entry(r.game),
            Entry(study.label(levels)),
            Entry(str(r.n)),
            estimate_entry(r.mean, r.ci_low, r.ci_high, 1),
        ]
        for levels, r in zip(study.levels_in(frame), frame.itertuples(), strict=True)
    ]
    title = f"Human-normalised score of each game (%): {measure_name(study.grid, measure)}"
    return Table(
        title, [["Game", "Cell", "n", "Score"]], rows, frame, [_baseline_note(study)], text_columns=2
    )


def aggregates_table(study: "Study", measure: str) -> Table | None:
    if study.aggregates.empty:
        return None
    frame = study.aggregates[study.aggregates["measure"] == measure]
    rows: dict[tuple[str, ...], list[Entry]] = {}
    for levels, r in zip(study.levels_in(frame), frame.itertuples(), strict=True):
        row = rows.setdefault(levels, [Entry(study.label(levels)), Entry(str(r.games)), Entry(str(r.n))])
        row.append(estimate_entry(r.estimate, r.ci_low, r.ci_high, 1))
    title = f"Human-normalised score across games (%): {measure_name(study.grid, measure)}"
    header = ["Cell", "Games", "n", *("IQM" if name == "iqm" else name.title() for name in AGGREGATES)]
    notes = [_baseline_note(study)]
    if len({frozenset(c.game for c in study.grid if c.levels == levels) for levels in rows}) > 1:
        notes.append("The rows cover different games, so they are not directly comparable.")
    return Table(title, [header], list(rows.values()), frame, notes)


def problems_table(study: "Study", most: int) -> Table | None:
    frame: pd.DataFrame = study.problems
    if frame.empty:
        return None
    shown = frame.head(most)
    rows = [
        [*map(Entry, (r.game, study.label(levels), r.seed, r.lr or "–", r.status, r.outcome))]
        for levels, r in zip(study.levels_in(shown), shown.itertuples(), strict=True)
    ]
    notes = [f"The first {most} of {len(frame):,}. problems.csv has them all."] * (len(frame) > most)
    header = ["Game", "Cell", "Seed", "Rate", "Status", "Treatment"]
    return Table("Runs that went wrong", [header], rows, frame, notes, text_columns=len(header))
