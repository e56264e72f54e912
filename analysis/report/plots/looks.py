"""One colour, marker and dash for each cell, the same in every figure. None depends on colour alone."""

import math
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D

from analysis.design.factors import Levels
from analysis.report.plots.canvas import MOST_ROWS, shortened
from analysis.results import Results

Look = dict[str, Any]
# Okabe and Ito's colours, which readers with colour blindness can tell apart, and two more.
_FIRST = ("#1a1a1a", "#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e6b400", "#56b4e9", "#7b2fbe", "#909090")
RANDOM_PLAY: Look = {"color": "0.55", "linewidth": 0.8}
_MARKERS = "osD^vPX<"
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))


@cache
def colours(number: int) -> list[str]:
    """Each further one is as far as possible from those before it, and from the white of the page."""
    chosen = [to_rgb(colour) for colour in _FIRST]
    pool = np.array(
        [c for c in product(np.linspace(0.05, 0.85, 8), repeat=3) if np.dot(c, (0.3, 0.6, 0.1)) < 0.7]
    )
    weights = np.array([3, 4, 2])  # the eye's, roughly
    gaps = np.min([(pool - colour) ** 2 @ weights for colour in chosen], axis=0)
    while len(chosen) < number:
        chosen.append(tuple(pool[gaps.argmax()]))
        gaps = np.minimum(gaps, (pool - chosen[-1]) ** 2 @ weights)
    return [to_hex(colour) for colour in chosen[:number]]


def look(i: int, number: int) -> Look:
    marks = {"marker": _MARKERS[i % len(_MARKERS)], "linestyle": _DASHES[i % len(_DASHES)], "markersize": 3.5}
    return {"color": colours(number)[i]} | marks


class Looks:
    def __init__(self, results: Results) -> None:
        """The named cells and those of the primary comparisons get the clearest colours."""
        self._names = names = results.names
        cells = sorted({names.role(levels) for _, levels in results.design.started}, key=names.cell_order)
        games = results.design.games.values()
        primary = {names.role(levels) for game in games for c in game.primary for levels, _ in c.weights}
        cells.sort(key=lambda c: (c != names.layout.full, not names.given_name(c), c not in primary))
        self._has_floor = any(floor.is_random_play for floor in results.floors.values())
        self._looks = {levels: look(i, len(cells)) for i, levels in enumerate(cells)}

    def __getitem__(self, levels: Levels) -> Look:
        return self._looks[self._names.role(levels)]

    def legend(
        self, figure: Figure | SubFigure, cells: Iterable[Levels], lines: bool = True, floor: bool = False
    ) -> None:
        """`floor` adds the line of random play, if any game has one."""
        shown = sorted(set(map(self._names.role, cells)), key=self._names.cell_order)
        looks = {self._names.cell(c): joined(self[c], lines) for c in shown if len(self._looks) > 1}
        add_legend(figure, looks | ({"random play": RANDOM_PLAY} if floor and self._has_floor else {}))


def joined(look: Look, lines: bool) -> Look:
    return look if lines else look | {"linestyle": "none"}


def add_legend(figure: Figure | SubFigure, looks: Mapping[str, Look], title: str | None = None) -> None:
    labels = [shortened(label, 56) for label in looks][:MOST_ROWS]
    if not labels:
        return
    inches = figure.bbox.width / figure.dpi
    fitting = max(1, min(4, int(inches * 16.5) // (max(map(len, labels)) + 8)))
    rows = math.ceil(len(labels) / fitting)
    handles = [Line2D([], [], **look) for look in looks.values()][:MOST_ROWS]
    style: Look = {"frameon": False, "handlelength": 2.6, "columnspacing": 1.2, "handletextpad": 0.5}
    style["loc"] = (
        f"outside {'upper' if isinstance(figure, Figure) else 'lower'} center"  # a half has a title
    )
    figure.legend(
        handles, labels, title=title, title_fontsize=8, ncols=math.ceil(len(labels) / rows), **style
    )
    if isinstance(figure, Figure):
        figure.set_figheight(figure.get_figheight() + 0.19 * rows)
