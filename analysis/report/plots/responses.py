"""The score against the learning rate, or against a factor's levels."""

import textwrap
from collections import defaultdict

import numpy as np

from analysis.design.cells import Levels
from analysis.model.settings import as_number
from analysis.report.plots.canvas import (
    Looks,
    StudyFigure,
    dodge,
    error_bars,
    joined,
    new_panels,
    shortened,
)
from analysis.report.plots.lines import line_figure, line_panels
from analysis.report.tables import measure_name
from analysis.results import Results
from analysis.stats.intervals import Estimate, t_band


def draw_rates(study: Results, measure: str) -> StudyFigure:
    cells = [c for c in study.grid if measure in c.by_rate and None not in map(as_number, c.rates)]
    panels = line_panels(study, cells or study.grid)
    figure, axes = line_figure(panels)
    looks = Looks()
    for ax, lines in zip(axes, panels.values(), strict=False):
        lines = [line for line in lines if line[1] in cells]
        rates = sorted({rate for _, cell in lines for rate in cell.rates}, key=float)
        for k, (label, cell) in enumerate(lines):
            mean, low, _ = t_band(cell.by_rate[measure].T)
            x = np.array([rates.index(rate) for rate in cell.rates]) + dodge(k, len(lines))
            ax.errorbar(x, mean, np.nan_to_num(mean - low), linewidth=1.1, elinewidth=0.7, **looks[label])
        ax.set_xticks(
            range(len(rates)), [f"{float(rate):.3g}" for rate in rates], rotation=45 * (len(rates) > 3)
        )
    figure.supxlabel("Learning rate")
    figure.supylabel(measure_name(study.grid, measure).capitalize())
    looks.add_legend(figure)
    return figure


def draw_response(factor: int, study: Results, measure: str) -> StudyFigure:
    games = [game for game in study.games if len(study.designs[game].levels[factor]) > 1]
    figure, axes = new_panels(games, 2.7 if len(games) <= 2 else 2.0)
    looks = Looks()
    for ax, game in zip(axes, games, strict=False):
        design = study.designs[game]
        levels = design.levels[factor]
        lines: dict[Levels, dict[int, Estimate]] = defaultdict(dict)
        for position, level in enumerate(levels):
            for cell in study.cells_of(game):
                if cell.levels[factor] == level and measure in cell.samples:
                    context = design.moved({factor: design.reference[factor]}, cell.levels)
                    lines[context][position] = cell.samples[measure].estimate()
        lines = {context: points for context, points in lines.items() if len(points) > 1}
        ordered = None not in map(as_number, levels)
        for k, (context, points) in enumerate(lines.items()):
            label = ", ".join(f"{study.factors[i]}={context[i]}" for i in design.varying if i != factor)
            look = joined(looks[label], ordered)
            x, estimates = np.array(list(points)) + dodge(k, len(lines)), list(points.values())
            ax.errorbar(
                x, [e.value for e in estimates], error_bars(estimates), linewidth=1.1, elinewidth=0.7, **look
            )
        ax.axvline(levels.index(design.reference[factor]), color="0.4", linewidth=0.8, linestyle=":")
        slanted = {"rotation": 35, "ha": "right"} if sum(map(len, levels)) > 60 // min(3, len(games)) else {}
        ax.set_xticks(range(len(levels)), [shortened(level, 20) for level in levels], **slanted)  # type: ignore[arg-type]
        ax.set_xlim(-0.4, len(levels) - 0.6)
    figure.supxlabel(textwrap.shorten(study.factors[factor], 90))
    figure.supylabel(measure_name(study.grid, measure).capitalize())
    looks.add_legend(figure)
    return figure
