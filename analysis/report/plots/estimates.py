"""Figures with a row for each estimate: cells, effects and human-normalised scores."""

import re

import numpy as np
from matplotlib.ticker import FuncFormatter

from analysis.model.settings import ACROSS_GAMES
from analysis.report import effect_tables
from analysis.report.plots.canvas import (
    MOST_PANELS,
    MOST_ROWS,
    StudyFigure,
    error_bars,
    new_panels,
    new_row_panels,
    shortened,
)
from analysis.report.plots.looks import Look, Looks, joined
from analysis.report.words import capital, measure_name, span
from analysis.results import Results
from analysis.results.effects import Effect

_INK = "#3d4a57"  # of effects, which belong to no one cell


def draw_cells(results: Results, measure: str) -> StudyFigure:
    names, looks = results.names, Looks(results)
    order = sorted({names.role(cell.levels) for cell in results.cells}, key=names.cell_order)
    rows = {levels: row for row, levels in enumerate(order[:MOST_ROWS])}
    figure, axes = new_row_panels([*map(names.game, results.games)], [*map(names.cell, rows)])
    for ax, cells in zip(axes, results.games.values(), strict=False):
        own = {
            rows[names.role(c.levels)]: c
            for c in cells
            if names.role(c.levels) in rows and measure in c.samples
        }
        if not own:
            continue
        # Seeds are spread evenly, not at random, so that the figure repeats and equal scores stay visible.
        heights = [row + np.linspace(-0.3, 0.3, len(cell.seeds) + 2)[1:-1] for row, cell in own.items()]
        scores = np.concatenate([cell.samples[measure].values[0] for cell in own.values()])
        colours = np.repeat([looks[c.levels]["color"] for c in own.values()], list(map(len, heights)))
        ax.scatter(scores, np.concatenate(heights), 11, colours, alpha=0.6, linewidths=0, zorder=3)
        estimates = [cell.estimates[measure] for cell in own.values()]
        bars: Look = {
            "fmt": "|",
            "color": "0.1",
            "markersize": 11,
            "markeredgewidth": 1.5,
            "linewidth": 1,
            "zorder": 4,
        }
        ax.errorbar([e.value for e in estimates], list(own), xerr=error_bars(estimates), **bars)
    figure.supxlabel(capital(measure_name(results.cells, measure)))
    return figure


def _effect_label(results: Results, effect: Effect) -> str:
    name, kind, difference, given, _ = effect.contrast
    if kind == "asked":
        return effect_tables.effect_name(results, effect)[0]
    term = name.partition(" | ")[0]
    if kind in ("main", "simple", "joint"):
        term = re.sub(r"\[.*?\]", "", term) + f" ({difference})"
    return results.names.relabelled(term + (f" | {given}" if given not in ("", "full recipe") else ""))


def draw_effects(results: Results, measure: str) -> StudyFigure:
    games = effect_tables.by_game(results, measure)
    asked = {frozenset(e.contrast.pair or ()) for e in results.effects if e.contrast.kind == "asked"}
    every = (effect for own in games.values() for effect in own)
    shown = [e for e in every if e.contrast.kind == "asked" or frozenset(e.contrast.pair or ()) not in asked]
    if len({effect.contrast.name for effect in shown}) > MOST_ROWS:
        shown.sort(key=lambda effect: (not effect.primary, effect.contrast.kind == "interaction"))
    labels = {effect.contrast.name: _effect_label(results, effect) for effect in shown}
    rows = {name: row for row, name in enumerate(list(labels)[:MOST_ROWS])}
    across = f"{span(len(effect.setups) for effect in games.get(ACROSS_GAMES, ()))} games: {results.scale}"
    titles = [across if game == ACROSS_GAMES else results.names.game(game) for game in games]
    figure, axes = new_row_panels(titles or ["no effects"], [labels[name] for name in rows] or [""])
    for ax, effects in zip(axes, games.values(), strict=False):
        own = [effect for effect in effects if effect.contrast.name in rows]
        y = [rows[effect.contrast.name] for effect in own]
        ax.axvline(0, color="0.3", linewidth=0.8)
        ax.hlines(y, [e.estimate.low for e in own], [e.estimate.high for e in own], color=_INK, linewidth=1.3)
        faces = [_INK if effect.holds else "white" for effect in own]
        ax.scatter([e.estimate.value for e in own], y, s=22, facecolors=faces, edgecolors=[_INK], zorder=3)
    key = ", with 95% interval. Filled marks hold after Holm's correction" * any(e.p_holm >= 0 for e in shown)
    figure.supxlabel(f"Effect on the {measure_name(results.cells, measure)}{key}")
    return figure


def draw_normalised(results: Results, measure: str) -> StudyFigure:
    names, looks = results.names, Looks(results)
    estimates = {cell: estimate for (cell, own), estimate in results.normalised.items() if own == measure}
    top = {cell.game: estimates[cell].value for cell in sorted(estimates, key=lambda c: estimates[c].value)}
    games = {game: row for row, game in enumerate(sorted(top, key=lambda game: -top[game])[:MOST_PANELS])}
    series = list(dict.fromkeys(names.role(cell.levels) for cell in estimates))[:MOST_ROWS]
    figure, (ax,) = new_panels([""], min(14.0, len(games) * (0.08 + 0.09 * len(series)) + 0.9))
    for k, levels in enumerate(series):
        own = {
            games[c.game]: e
            for c, e in estimates.items()
            if names.role(c.levels) == levels and c.game in games
        }
        y = np.array(list(own)) + 0.8 * ((k + 0.5) / len(series) - 0.5)
        bars = error_bars(list(own.values()))
        ax.errorbar(
            [e.value for e in own.values()], y, xerr=bars, elinewidth=1, **joined(looks[levels], False)
        )
    for score in (0, 100):
        ax.axvline(score, color="0.3", linewidth=0.8, linestyle="--" if score else "-")
    ax.set_yticks(range(len(games)), [shortened(names.game(game)) for game in games])
    ax.set_ylim(len(games) - 0.5, -0.5)
    ax.grid(axis="y", visible=False)
    for row in range(1, len(games), 2):
        ax.axhspan(row - 0.5, row + 0.5, color="0.96", zorder=0)
    stretched = max(top.values(), default=0) > 400
    if stretched:
        ax.set_xscale("symlog", linthresh=100, linscale=1.5)
        left, right = ax.get_xlim()
        ticks = (-1000, -100, -50, 0, 25, 50, 75, 100, 300, 1000, 3000, 10000)
        ax.set_xticks([tick for tick in ticks if left <= tick <= right])
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    name = capital(measure_name(results.cells, measure))
    ax.set_xlabel(f"{name}, % of human" + " (logarithmic above 100)" * stretched)
    looks.legend(figure, series, lines=False)
    return figure
