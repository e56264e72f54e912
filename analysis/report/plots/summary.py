"""The opening picture: what each part is worth, beside the learning curves."""

import math
import textwrap

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import SubFigure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import MaxNLocator

from analysis.model.settings import ACROSS_GAMES
from analysis.report import words
from analysis.report.plots.canvas import StudyFigure, shortened
from analysis.report.plots.curves import plot_lines, score_label, step_label
from analysis.report.plots.looks import Looks, add_legend
from analysis.report.table import decimals_for, signed
from analysis.results import Results, scaling
from analysis.results.comparisons import Comparison
from analysis.results.effects import PRIMARY_MEASURES

_HALF = 4.6  # inches. The page counts on two equal halves, which it stacks on a narrow screen
_MOST_PARTS = 16
_MOST_LINES = 7
_MOST_GAMES = 6
_MOST_CONTEXTS = 3
_MOST_NUMBERS = 5
_FILL = 0.6


def drawable(results: Results) -> list[list[Comparison]]:
    """The parts that can share an axis: those across games if there are any, else the first game's."""
    games = [c.lead.game for c in results.comparisons if not c.obstacle]
    game = ACROSS_GAMES if ACROSS_GAMES in games else next(iter(games), None)
    groups = (
        [c for c in group if c.lead.game == game and not c.obstacle] for group in words.by_part(results)
    )
    return [group for group in groups if group][:_MOST_PARTS]


def draw_summary(results: Results, measure: str) -> StudyFigure:
    groups, looks = drawable(results), Looks(results)
    shown = [comparison for group in groups for comparison in group]
    games = list(dict.fromkeys(game for comparison in shown for game in comparison.games))[:_MOST_GAMES]
    wrapped = sum(_row_label(results, group[0], len(group) == 1).count("\n") for group in groups)
    height = max(
        2.9 if len(games) < 3 else 3.3, 1.2 + 0.17 * len(groups) + 0.13 * len(shown) + 0.15 * wrapped
    )
    halves = 1 + any(line.runs(measure) for line in results.lines)  # a table of last scores has no curves
    layout = ConstrainedLayoutEngine(h_pad=0.04, w_pad=0.05, wspace=0)
    figure = StudyFigure((_HALF * halves, height), layout=layout)
    left, *right = figure.subfigures(1, halves, squeeze=False)[0]
    _draw_worth(left, results, groups, looks)
    # Final scores often tie between learning rates, and a curve at any of them would belie the mean beside it.
    for half in right:
        _draw_learning(half, results, shown, games, "auc" if measure == "final" else measure, looks)
    return figure


def _draw_worth(figure: SubFigure, results: Results, groups: list[list[Comparison]], looks: Looks) -> None:
    shown = [comparison for group in groups for comparison in group]
    contexts = {words.context(results, c.change): c.change.base for c in shown if c.change.part}
    has_legend = len(groups) < len(shown) and len(contexts) <= _MOST_CONTEXTS
    rows = groups if has_legend else [[comparison] for comparison in shown]
    measures = [m for m in PRIMARY_MEASURES if any(m in comparison.effects for comparison in shown)]
    axes = figure.subplots(1, len(measures), sharex=True, sharey=True, squeeze=False)[0]
    has_numbers = len(shown) == len(rows) <= _MOST_NUMBERS
    largest = max(abs(estimate.value) for comparison in shown for estimate in comparison.worth.values())
    decimals = 2 if 0.1 < largest < 10 else decimals_for([largest])
    for ax, measure in zip(axes, measures, strict=True):
        for y, row in enumerate(rows):
            for k, comparison in enumerate(c for c in row if measure in c.effects):
                change, height = comparison.change, (0.36 if has_numbers else 0.7) / len(row)
                colour = looks[change.base if has_legend and change.part else change.variant]["color"]
                _bar(ax, y + height * (k + 0.5 - len(row) / 2), 0.88 * height, comparison, measure, colour)
                if has_numbers:
                    _number(ax, y - 0.2, comparison.worth[measure].value, decimals)
        if margin := results.options.margin:
            ax.axvspan(-margin, margin, color="0.9", zorder=0)
        ax.axvline(0, color="0.3", linewidth=0.8, zorder=1.5)
        ax.set_title({"final": "Final score", "auc": "Mean over training"}[measure], y=1.0)
        ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        ax.grid(axis="y", visible=False)
        ax.use_sticky_edges = False
        ax.margins(x=0.12)
    labels = [_row_label(results, row[0], not has_legend or len(row) == 1) for row in rows]
    axes[0].set_yticks(range(len(rows)), labels, fontsize=9 if len(rows) <= 8 else 8)
    axes[0].set_ylim(len(rows) - 0.5, -0.6)
    figure.suptitle(f"What each {'part' if shown[0].change.part else 'change'} is worth", fontweight="bold")
    if has_legend:
        square = {"linestyle": "none", "marker": "s", "markersize": 7, "alpha": _FILL}
        handles = {name: square | {"color": looks[base]["color"]} for name, base in contexts.items()}
        add_legend(figure, handles, _axis_label(results, shown))
    else:
        figure.supxlabel(_axis_label(results, shown), fontsize=8)


def _bar(ax: Axes, y: float, height: float, comparison: Comparison, measure: str, colour: str) -> None:
    value, low, high, *_ = comparison.worth[measure]
    face = to_rgba(colour, _FILL * comparison.effects[measure].holds)
    ax.barh(y, value, height, facecolor=face, edgecolor=colour, linewidth=1)
    ax.plot([low, high], [y, y], color="0.1", linewidth=1, marker="|", markersize=min(6, 12 * height))


def _number(ax: Axes, y: float, value: float, decimals: int) -> None:
    ground = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
    ax.text(
        value / 2, y, signed(value, decimals), fontsize=8.5, ha="center", va="bottom", bbox=ground, zorder=1.9
    )


def _row_label(results: Results, comparison: Comparison, with_context: bool) -> str:
    text = words.capital(words.title(results, comparison.change))
    if with_context and words.needs_context(results, comparison.change):
        text += f", {words.context(results, comparison.change)}"
    return textwrap.fill(shortened(text, 66), 24, break_on_hyphens=False)


def _axis_label(results: Results, shown: list[Comparison]) -> str:
    text = words.subtraction(shown)
    if shown[0].lead.game == ACROSS_GAMES:
        unit = "pooled rank (0 to 1)" if results.scale == scaling.RANKS else f"score ({results.scale})"
        text += f", in {unit} over {words.span(len(c.games) for c in shown)} games"
    elif len(results.games) > 1:
        text += f", on {shortened(results.names.game(shown[0].lead.game), 24)}"
    text += "; lower is better" * results.options.lower_is_better
    if all(math.isnan(comparison.lead.estimate.low) for comparison in shown):
        return f"{text}.\nOne seed, so no intervals."
    key = "A hollow bar is not settled."
    if margin := results.options.margin:
        key = f"A filled bar is a finding. Grey is within the margin of {margin:g}."
    return textwrap.fill(f"{text}, with 95% intervals. {key}", 72)


def _draw_learning(
    figure: SubFigure, results: Results, shown: list[Comparison], games: list[str], measure: str, looks: Looks
) -> None:
    role = results.names.role
    cells = {role(levels) for c in shown for levels in (c.change.having, c.change.lacking)}
    if len(cells) > _MOST_LINES:
        bases = dict.fromkeys(role(comparison.change.base) for comparison in shown)
        # A lone base is joined by the variants that differ most from it.
        largest = sorted(shown, key=lambda comparison: -abs(comparison.worth["final"].value)) * (
            len(bases) == 1
        )
        cells = set([*bases, *(role(comparison.change.variant) for comparison in largest)][:_MOST_LINES])
    lines = [line for line in results.lines if line.game in games and role(line.levels) in cells]
    columns = 1 if len(games) == 1 else 2 if len(games) <= 4 else 3
    axes = list(figure.subplots(math.ceil(len(games) / columns), columns, squeeze=False).flat)
    for ax, game in zip(axes, games, strict=False):
        plot_lines(ax, [line for line in lines if line.game == game], "score", results, measure, looks)
        ax.xaxis.set_major_locator(MaxNLocator(7 - 2 * columns, steps=[1, 2, 2.5, 5, 10]))
        ax.yaxis.set_major_locator(MaxNLocator(5 if len(games) < 3 else 3, steps=[1, 2, 2.5, 5, 10]))
        if len(results.games) > 1:
            ax.set_title(shortened(results.names.game(game), 56 // columns), y=1.0, pad=3, fontsize=8)
    for ax in axes[len(games) - columns : len(games)]:
        ax.set_xlabel(step_label(lines, measure), fontsize=8, labelpad=1)
    for spare in axes[len(games) :]:
        spare.remove()
    is_tuned = any(line.scored and len(line.scored.cell.candidates) > 1 for line in lines)
    more = f" ({len(games)} of the games)" * (len(games) < len(results.games))
    figure.suptitle(f"How each agent learns{', as tuned' * is_tuned}{more}", fontweight="bold")
    figure.supylabel(score_label(lines, measure), fontsize=8)
    looks.legend(figure, cells, floor=True)
