"""Sorts cells into panels, for the figures that give each cell a line."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes

from analysis.report.plots.canvas import MOST_PANELS, MOST_ROWS, StudyFigure, new_panels
from analysis.results import Results
from analysis.results.curves import Line

_MOST_LINES = 6
_MOST_SPLIT_GAMES = 7


def line_panels(results: Results, lines: Sequence[Line]) -> dict[tuple[str, str], list[Line]]:
    """By game and title. A crowded game is split by its last factor, or by which named cell is nearest."""
    names, layout = results.names, results.names.layout
    cells = {names.role(line.levels) for line in results.lines}
    is_crowded = len(cells) > _MOST_LINES and len({line.game for line in lines}) <= _MOST_SPLIT_GAMES
    is_factorial = len(layout.varying) > 1 and len(cells) == math.prod(map(len, layout.levels))
    panels: dict[tuple[str, str], list[Line]] = {}
    for line in lines:
        title = names.game(line.game)
        if is_crowded and is_factorial:
            title += f", {names.piece(layout.varying[-1], line.levels[layout.varying[-1]])}"
        elif is_crowded and (family := names.family(line.levels)):
            title += f", around {family}"
        panels.setdefault((line.game, title), []).append(line)
    return {key: own[:MOST_ROWS] for key, own in list(panels.items())[:MOST_PANELS]}


def line_figure(
    panels: dict[tuple[str, str], list[Line]], share_within_game: bool = True
) -> tuple[StudyFigure, list[Axes]]:
    games = [game for game, _ in panels]
    paired = len(games) == 2 * len(set(games))
    titles = [title for _, title in panels]
    figure, axes = new_panels(titles, 2.7 if len(panels) <= 2 else 1.9, columns=2 if paired else 3)
    first: dict[str, Axes] = {}
    for game, ax in zip(games, axes, strict=True):
        if first.setdefault(game, ax) is not ax and share_within_game:
            ax.sharey(first[game])
    return figure, axes
