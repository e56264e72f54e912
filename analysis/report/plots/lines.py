"""Sorts cells into panels, for the figures that give each cell a line."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes

from analysis.report.plots.canvas import (
    MOST_ROWS,
    StudyFigure,
    new_panels,
)
from analysis.results import Results
from analysis.results.scores import Scored


def line_panels(study: Results, cells: Sequence[Scored]) -> dict[str, list[tuple[str, Scored]]]:
    """A panel for each game. A crowded full factorial is also split by its last factor."""
    design = study.designs[study.games[0]]
    complete = len(design.cells) == math.prod(map(len, design.levels))
    split = complete and len(study.factors) > 1 and len(design.cells) > 5 and len(study.games) <= 7
    panels: dict[str, list[tuple[str, Scored]]] = {}
    for cell in cells:
        pairs = [f"{factor}={level}" for factor, level in zip(study.factors, cell.levels, strict=True)]
        title, label = (
            (f"{cell.game}, {pairs[-1]}", ", ".join(pairs[:-1]))
            if split
            else (cell.game, study.label(cell.levels))
        )
        panels.setdefault(title, []).append((label, cell))
    return {title: lines[:MOST_ROWS] for title, lines in panels.items()}


def line_figure(
    panels: dict[str, list[tuple[str, Scored]]], share_within_game: bool = True
) -> tuple[StudyFigure, list[Axes]]:
    games = [lines[0][1].game for lines in panels.values()]
    paired = len(games) == 2 * len(set(games))
    figure, axes = new_panels(list(panels), 2.7 if len(panels) <= 2 else 1.9, columns=2 if paired else 3)
    first: dict[str, Axes] = {}
    for game, ax in zip(games, axes, strict=False):
        if first.setdefault(game, ax) is not ax and share_within_game:
            ax.sharey(first[game])
    return figure, axes
