"""Figures with a row for each estimate: cells, effects and human-normalised scores."""

import re
from typing import Any

import numpy as np
import seaborn as sns
from matplotlib.ticker import FuncFormatter

from analysis.model.settings import ACROSS_GAMES
from analysis.report.plots.canvas import (
    COLOURS,
    MOST_PANELS,
    MOST_ROWS,
    Looks,
    StudyFigure,
    error_bars,
    joined,
    new_panels,
    new_row_panels,
    shortened,
)
from analysis.report.tables import games_averaged, measure_name
from analysis.results import Results
from analysis.results.baselines import human_normalised
from analysis.stats.intervals import ALPHA


def draw_cells(study: Results, measure: str) -> StudyFigure:
    cells = [cell for cell in study.grid if measure in cell.samples]
    games = list(dict.fromkeys(cell.game for cell in cells))
    rows = {
        levels: row for row, levels in enumerate(list(dict.fromkeys(c.levels for c in cells))[:MOST_ROWS])
    }
    figure, axes = new_row_panels(games, [study.label(levels) for levels in rows])
    for ax, game in zip(axes, games, strict=False):
        own = {rows[c.levels]: c.samples[measure] for c in cells if c.game == game and c.levels in rows}
        if not own:
            continue
        # Seeds are spread evenly, not at random, so that the figure repeats and equal scores stay visible.
        heights = [row + np.linspace(-0.3, 0.3, len(sample.seeds) + 2)[1:-1] for row, sample in own.items()]
        scores = np.concatenate([sample.values[0] for sample in own.values()])
        sns.scatterplot(
            x=scores, y=np.concatenate(heights), ax=ax, color=COLOURS[0], s=14, alpha=0.7, zorder=3
        )
        estimates = [sample.estimate() for sample in own.values()]
        ax.errorbar(
            [e.value for e in estimates],
            list(own),
            xerr=error_bars(estimates),
            fmt="|",
            color="0.1",
            markersize=11,
            markeredgewidth=1.5,
            linewidth=1,
            zorder=4,
        )
    figure.supxlabel(measure_name(study.grid, measure).capitalize())
    return figure


def _effect_label(row: Any) -> str:
    term = row.effect.partition(" | ")[0]
    if row.kind != "interaction":
        term = re.sub(r"\[.*?\]", "", term) + f" ({row.difference})"
    return term + (f" | {row.given}" if row.given not in ("", "full recipe") else "")


def draw_effects(study: Results, measure: str) -> StudyFigure:
    frame = study.effects[study.effects["measure"] == measure]
    if frame["effect"].nunique() > MOST_ROWS:
        frame = frame.sort_values("kind", key=lambda kind: kind == "interaction", kind="stable")
    rows = {name: row for row, name in enumerate(frame["effect"].unique()[:MOST_ROWS])}
    games = list(frame["game"].unique())
    across = f"{games_averaged(study, frame)} (full agent = 1)"
    titles = [across if game == ACROSS_GAMES else game for game in games]
    labels = {row.effect: _effect_label(row) for row in frame.itertuples()}
    figure, axes = new_row_panels(titles or ["no effects"], [labels[name] for name in rows] or [""])
    for ax, game in zip(axes, games, strict=False):
        own = frame[(frame["game"] == game) & frame["effect"].isin(rows)]
        y = own["effect"].map(rows)
        ax.axvline(0, color="0.3", linewidth=0.8)
        ax.hlines(y, own["ci_low"], own["ci_high"], color=COLOURS[0], linewidth=1.3)
        faces = [COLOURS[0] if p < ALPHA else (1, 1, 1) for p in own["p_holm"]]
        ax.scatter(own["estimate"], y, s=22, facecolors=faces, edgecolors=[COLOURS[0]], zorder=3)
    key = ", with 95% interval. Filled marks hold after Holm's correction" * bool(frame["p"].notna().any())
    figure.supxlabel(f"Effect on the {measure_name(study.grid, measure)}{key}")
    return figure


def draw_normalised(study: Results, measure: str) -> StudyFigure:
    samples = {
        c: human_normalised(c, study.baselines[c.game]).get(measure)
        for c in study.grid
        if c.game in study.baselines
    }
    estimates = {cell: sample.estimate() for cell, sample in samples.items() if sample}
    top = {cell.game: max(e.value for c, e in estimates.items() if c.game == cell.game) for cell in estimates}
    games = sorted(top, key=lambda game: -top[game])[:MOST_PANELS]
    series = list(dict.fromkeys(cell.levels for cell in estimates))[:MOST_ROWS]
    figure, (ax,) = new_panels([""], min(14.0, len(games) * (0.08 + 0.09 * len(series)) + 0.9))
    looks = Looks()
    for k, levels in enumerate(series):
        own = {games.index(c.game): e for c, e in estimates.items() if c.levels == levels and c.game in games}
        y = np.array(list(own)) + 0.8 * ((k + 0.5) / len(series) - 0.5)
        look = joined(looks[study.label(levels)], False)
        ax.errorbar(
            [e.value for e in own.values()], y, xerr=error_bars(list(own.values())), elinewidth=1, **look
        )
    for score in (0, 100):
        ax.axvline(score, color="0.3", linewidth=0.8, linestyle="--" if score else "-")
    ax.set_yticks(range(len(games)), [shortened(game) for game in games])
    ax.set_ylim(len(games) - 0.5, -0.5)
    ax.grid(axis="y", visible=False)
    for row in range(1, len(games), 2):
        ax.axhspan(row - 0.5, row + 0.5, color="0.96", zorder=0)
    stretched = max(top.values(), default=0) > 400
    if stretched:
        ax.set_xscale("symlog", linthresh=100, linscale=1.5)
        left, right = ax.get_xlim()
        ax.set_xticks(
            [t for t in (-1000, -100, -50, 0, 25, 50, 75, 100, 300, 1000, 3000, 10000) if left <= t <= right]
        )
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    ax.set_xlabel(
        f"{measure_name(study.grid, measure).capitalize()}, % of human"
        + " (logarithmic above 100)" * stretched
    )
    looks.add_legend(figure, lines=False)
    return figure
