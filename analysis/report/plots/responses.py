"""The score against a tuned setting or a factor's levels, and the share of runs against the score."""

import textwrap
from collections import defaultdict

import numpy as np
from matplotlib.axes import Axes

from analysis.design.factors import Levels
from analysis.model.settings import as_number, level_order
from analysis.report.plots.canvas import (
    MOST_PANELS,
    MOST_ROWS,
    StudyFigure,
    dodge,
    error_bars,
    new_panels,
    shortened,
)
from analysis.report.plots.lines import line_figure, line_panels
from analysis.report.plots.looks import Look, Looks, add_legend, joined
from analysis.report.words import capital, measure_name
from analysis.results import Results, scaling
from analysis.stats.intervals import Estimate

_MOST_TICKS = 12
_MOST_BANDS = 6


def _series(ax: Axes, points: dict[int, Estimate], shift: float, look: Look) -> None:
    x, estimates = np.array(list(points)) + shift, list(points.values())
    ax.errorbar(x, [e.value for e in estimates], error_bars(estimates), linewidth=1.1, elinewidth=0.7, **look)


def _ticks(ax: Axes, labels: list[str], panels: int) -> None:
    shown = range(0, len(labels), -(-len(labels) // _MOST_TICKS))
    is_long = sum(len(labels[i]) + 1 for i in shown) > 72 // min(3, panels)
    slant = {"rotation": 35, "ha": "right"} if is_long else {}
    ax.set_xticks(shown, [shortened(labels[i], 20) for i in shown], **slant)  # type: ignore[arg-type]
    ax.set_xlim(-0.4, len(labels) - 0.6)


def draw_tuning(key: str, results: Results, measure: str) -> StudyFigure:
    panels, looks = line_panels(results, results.lines), Looks(results)
    figure, axes = line_figure(panels)
    drawn: list[Levels] = []
    for ax, lines in zip(axes, panels.values(), strict=True):
        own = {
            line.levels: c for line in lines if line.scored and (c := line.scored.choices(measure).get(key))
        }
        drawn += own
        values = sorted({value for choice in own.values() for value in choice.tried}, key=level_order)
        place = {value: i for i, value in enumerate(values)}
        for k, (levels, choice) in enumerate(own.items()):
            estimates, shift = choice.estimates, dodge(k, len(own))
            _series(ax, {place[value]: e for value, e in estimates.items()}, shift, looks[levels])
            if choice.value in estimates:
                ring = {"markerfacecolor": "none", "markersize": 9, "color": looks[levels]["color"]}
                ax.plot(
                    place[choice.value] + shift,
                    estimates[choice.value].value,
                    "o",
                    markeredgewidth=0.9,
                    **ring,
                )
        _ticks(ax, values or [""], len(panels))
    searched = next((cell.search[1] for cell in results.cells if cell.search), None)
    name = results.names.factor(key)
    figure.supxlabel("Learning rate" if name == "lr" else name)
    figure.supylabel(
        capital(measure_name(results.cells, searched or measure)) + ", tuning seeds" * bool(searched)
    )
    looks.legend(figure, drawn)
    return figure


def draw_response(factor: int, results: Results, measure: str) -> StudyFigure:
    """A line has the look of its cell at the reference level."""
    names, looks, key = results.names, Looks(results), results.design.roles.factors[factor]
    layouts = {game: results.design.games[game].layout for game in list(results.games)[:MOST_PANELS]}
    varied = {game: layout for game, layout in layouts.items() if layout and len(layout.levels[factor]) > 1}
    figure, axes = new_panels([*map(names.game, varied)] or [""], 2.7 if len(varied) <= 2 else 2.0)
    legend = {}
    for ax, (game, layout) in zip(axes, varied.items(), strict=False):
        levels = sorted(layout.levels[factor], key=lambda level: names.level_order(key, level))
        lines: dict[Levels, dict[Levels, Estimate]] = defaultdict(dict)
        for cell in results.games[game]:
            if cell.levels[factor] in levels and measure in cell.samples and not cell.cell.first.named_by:
                context = layout.moved({factor: layout.reference[factor]}, cell.levels)
                lines[context][cell.levels] = cell.estimates[measure]
        lines = dict([(context, own) for context, own in lines.items() if len(own) > 1][:MOST_ROWS])
        for k, (context, own) in enumerate(lines.items()):
            look = joined(
                looks[context if context in own else next(iter(own))], None not in map(as_number, levels)
            )
            legend[", ".join(names.value(i, context[i]) for i in layout.varying if i != factor)] = look
            points = {levels.index(cell[factor]): estimate for cell, estimate in own.items()}
            _series(ax, dict(sorted(points.items())), dodge(k, len(lines)), look)
        ax.axvline(levels.index(layout.reference[factor]), color="0.4", linewidth=0.8, linestyle=":")
        _ticks(ax, [names.level(key, level) for level in levels], len(varied))
    figure.supxlabel(textwrap.shorten(names.factor(key), 90))
    figure.supylabel(capital(measure_name(results.cells, measure)))
    add_legend(figure, legend if len(legend) > 1 else {})
    return figure


def draw_profile(results: Results, measure: str) -> StudyFigure:
    shown, looks = [own for own in results.aggregates if own.measure == measure][:MOST_ROWS], Looks(results)
    figure, (ax,) = new_panels([""], 2.7)
    scores = np.concatenate([sample.values[0] for own in shown for sample in own.samples.values()] or [[0.0]])
    # A few runs far above the human would squeeze all the others into a corner.
    top = scores.max() if len(scores) < 20 else np.quantile(scores, 0.98)
    margin = 0.02 * (top - scores.min()) or 1.0
    thresholds = np.linspace(scores.min() - margin, top + margin, 200)
    for own in shown:
        share, low, high = own.profile(thresholds)
        ax.plot(thresholds, share, linewidth=1.3, markevery=33, **looks[own.levels])
        if len(shown) <= _MOST_BANDS:
            ax.fill_between(thresholds, low, high, color=looks[own.levels]["color"], alpha=0.07, linewidth=0)
    scale = next((f" ({own.scale})" for own in shown if own.scale != scaling.RAW), "")
    ax.set_xlabel(capital(measure_name(results.cells, measure)) + scale)
    ax.set_ylabel("Share of runs that score more")
    looks.legend(figure, (own.levels for own in shown))
    return figure
