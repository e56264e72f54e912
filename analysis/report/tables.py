"""Tables of cells, effects, diagnostics, human-normalised scores and runs that went wrong, for any design."""

import math

import pandas as pd

from analysis.model.errors import count, listing
from analysis.model.options import DIAGNOSTICS
from analysis.model.settings import ACROSS_GAMES
from analysis.report.table import Entry, Table, decimals_for, estimate_entry, number, p_text
from analysis.results import Results
from analysis.results.baselines import AGGREGATES
from analysis.results.frames import levels_in
from analysis.results.scores import Scored
from analysis.stats.intervals import ALPHA

_MARK_NOTES = {
    "†": "† Includes diverged runs, which count at their untrained score from then on.",
    "‡": "‡ The preferred learning rate is at the edge of the grid, so another might do better.",
}


def measure_name(cells: list[Scored], measure: str) -> str:
    if measure == "best":
        counts = sorted({cell.evaluations for cell in cells if measure in cell.samples})
        return f"best of {counts[0]}" + (f" to {counts[-1]}" if len(counts) > 1 else "")
    return {"final": "final score", "auc": "mean score over training"}[measure]


def interval_note(cells: list[Scored]) -> str:
    several = any(len(cell.seeds) > 1 for cell in cells)
    return "Mean over n seeds [95% interval]." if several else "One seed, so no interval."


def cell_entry(cell: Scored | None, measure: str, decimals: int) -> Entry:
    if cell is None or measure not in cell.samples:
        return Entry("–")
    mean, low, high, *_ = cell.samples[measure].estimate()
    return estimate_entry(mean, low, high, decimals, "†" * bool(cell.diverged) + "‡" * cell.at_edge(measure))


def mark_notes(rows: list[list[Entry]]) -> list[str]:
    return [note for mark, note in _MARK_NOTES.items() if any(mark in e.text for row in rows for e in row)]


def _cell_names(study: Results, cell: Scored) -> list[Entry]:
    game = cell.game if cell is study.cells_of(cell.game)[0] else ""
    return [Entry(game), Entry(study.label(cell.levels)), Entry(str(len(cell.seeds)))]


def cells_table(study: Results) -> Table:
    rows = []
    for game in study.games:
        cells = study.cells_of(game)
        decimals = decimals_for(sample.mean for cell in cells for sample in cell.samples.values())
        for cell in cells:
            rows.append([*_cell_names(study, cell), *(cell_entry(cell, m, decimals) for m in study.measures)])
    header = [
        "Game",
        "Cell",
        "n",
        *(measure_name(study.grid, m) if m == "best" else m for m in study.measures),
    ]
    notes = [interval_note(study.grid), *mark_notes(rows)]
    return Table("Scores of every cell", [header], rows, study.cells, notes, text_columns=2)


def effects_table(study: Results, measure: str, game: str | None) -> Table:
    frame = study.effects[study.effects["measure"] == measure]
    tests = int(frame["p"].notna().sum())
    frame = frame if game is None else frame[frame["game"] == game]
    several = frame["game"].nunique() > 1
    tested = bool(frame["p"].notna().any())
    rows = []
    for name, own in frame.groupby("game", sort=False):
        decimals = decimals_for(own["estimate"])
        for i, row in enumerate(own.itertuples()):
            held = f" | {row.given}" if row.given and row.kind != "simple" else ""
            difference = "interaction" if row.kind == "interaction" else row.difference
            names = [*["" if i else str(name)] * several, row.effect + held, difference]
            p = p_text(row.p_holm) + "*" * (row.p_holm < ALPHA)
            power = [p, number(row.detectable, decimals), number(row.seeds_needed, 0)] * tested
            estimate = estimate_entry(row.estimate, row.ci_low, row.ci_high, decimals)
            rows.append([*map(Entry, names), estimate, *map(Entry, [str(row.n), *power])])
    header = ["Game"] * several + ["Effect", "Difference", "Estimate", "n"]
    header += ["Holm p", "Detects", "Needs n"] * tested
    games = list(frame["game"].unique())
    where = "" if len(games) != 1 else " across games" if games == [ACROSS_GAMES] else f" on {games[0]}"
    title = f"Effects{where}: {measure_name(study.grid, measure)}"
    notes = _effects_notes(study, frame, tests)
    return Table(title, [header], rows, frame.reset_index(drop=True), notes, text_columns=2 + several)


def games_averaged(study: Results, effects: pd.DataFrame) -> str:
    """How many games the rows for `all` cover, such as "2 of 3 games"."""
    counts = effects.loc[effects["game"] == ACROSS_GAMES, "games"]
    return f"{' to '.join(map(str, sorted({counts.min(), counts.max()})))} of {len(study.games)} games"


def _effects_notes(study: Results, frame: pd.DataFrame, tests: int) -> list[str]:
    across, tested = frame["game"] == ACROSS_GAMES, frame["p"].notna()
    rows_concerned = {
        "Across games (all), random play is 0 and the full agent 1.": across,
        f"Those rows average {games_averaged(study, frame)}. A game is left out if it lacks the cells, or if "
        "its full agent does not clearly beat random play.": across & (frame["games"] < len(study.games)),
        "A game's effects are in raw score.": ~across,
        "An interaction is the difference of those differences, and depends on the scale.": (
            frame["kind"] == "interaction"
        ),
        f"* Holm p < {ALPHA} over {count(tests, 'test')} of this measure; the 95% intervals are not corrected.": (
            tested
        ),
        "Detects: the smallest effect that one test finds with 80% power. Needs n: the seeds for that power "
        "if the estimate is true.": tested,
        "Cells without shared seeds are compared by Welch's t.": tested & (frame["method"] == "welch"),
    }
    return [note for note, rows in rows_concerned.items() if rows.any()]


def diagnostics_table(study: Results) -> Table | None:
    names = [name for name in DIAGNOSTICS if any(name in cell.diagnostics for cell in study.grid)]
    if not names:
        return None

    def entry(cell: Scored, name: str) -> Entry:
        if name not in cell.diagnostics:
            return Entry("–")
        mean, low, high, *_ = cell.diagnostics[name].estimate()
        return estimate_entry(mean, low, high, decimals_for([mean, low, high]))

    rows = [[*_cell_names(study, cell), *(entry(cell, name) for name in names)] for cell in study.grid]
    notes = [
        interval_note(study.grid),
        "Each seed is at its cell's preferred learning rate, and a diverged run counts until it diverged.",
        *(f"{name}: {DIAGNOSTICS[name][0].lower()}{DIAGNOSTICS[name][1:]}." for name in names),
        "diagnostic_effects.csv has the contrasts.",
    ]
    header = ["Game", "Cell", "n", *names]
    return Table("Diagnostics: mean over training", [header], rows, study.diagnostics, notes, text_columns=2)


def _baseline_note(study: Results) -> str:
    sources = listing(dict.fromkeys(b.source for b in study.baselines.values() if not math.isnan(b.human)))
    return f"Random play is 0 and the human 100. Baselines: {sources}."


def normalised_table(study: Results, measure: str) -> Table | None:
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
        for levels, r in zip(levels_in(study, frame), frame.itertuples(), strict=True)
    ]
    title = f"Human-normalised score of each game (%): {measure_name(study.grid, measure)}"
    return Table(
        title, [["Game", "Cell", "n", "Score"]], rows, frame, [_baseline_note(study)], text_columns=2
    )


def aggregates_table(study: Results, measure: str) -> Table | None:
    if study.aggregates.empty:
        return None
    frame = study.aggregates[study.aggregates["measure"] == measure]
    rows: dict[tuple[str, ...], list[Entry]] = {}
    for levels, r in zip(levels_in(study, frame), frame.itertuples(), strict=True):
        row = rows.setdefault(levels, [Entry(study.label(levels)), Entry(str(r.games)), Entry(str(r.n))])
        row.append(estimate_entry(r.estimate, r.ci_low, r.ci_high, 1))
    title = f"Human-normalised score across games (%): {measure_name(study.grid, measure)}"
    header = ["Cell", "Games", "n", *("IQM" if name == "iqm" else name.title() for name in AGGREGATES)]
    notes = [_baseline_note(study)]
    if len({frozenset(c.game for c in study.grid if c.levels == levels) for levels in rows}) > 1:
        notes.append("The rows cover different games, so they are not directly comparable.")
    return Table(title, [header], list(rows.values()), frame, notes)


def problems_table(study: Results, most: int) -> Table | None:
    frame: pd.DataFrame = study.problems
    if frame.empty:
        return None
    shown = frame.head(most)
    rows = [
        [*map(Entry, (r.game, study.label(levels), r.seed, r.lr or "–", r.status, r.outcome))]
        for levels, r in zip(levels_in(study, shown), shown.itertuples(), strict=True)
    ]
    notes = [f"The first {most} of {len(frame):,}. problems.csv has them all."] * (len(frame) > most)
    header = ["Game", "Cell", "Seed", "Rate", "Status", "Treatment"]
    return Table("Runs that went wrong", [header], rows, frame, notes, text_columns=len(header))
