"""Each figure, and which of them a study has the data for."""

import math
import re
import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, FuncFormatter

from analysis.baselines import human_normalised
from analysis.canvas import (
    COLOURS,
    MOST_PANELS,
    MOST_ROWS,
    Looks,
    StudyFigure,
    joined,
    new_panels,
    new_row_panels,
    shortened,
    style,
)
from analysis.cells import Cell, Levels
from analysis.errors import InputError, listing
from analysis.intervals import ALPHA, Estimate, t_band
from analysis.runs import DIAGNOSTICS, Floats
from analysis.settings import ACROSS_GAMES, as_number
from analysis.tables import measure_name

if TYPE_CHECKING:
    from analysis.study import Study

_MOST_POINTS = 300
_CURVES = {"score": "Evaluation score", "q_mean": "Mean max Q on held-out states", **DIAGNOSTICS}


class Plot(NamedTuple):
    caption: str
    draw: Callable[["Study", str], StudyFigure]


def catalogue(study: "Study") -> dict[str, Plot]:
    """The figures that the study has data for, in the report's order."""
    bands = "Bands are 95% intervals over seeds, at each cell's preferred learning rate."
    plots = {"cells": Plot("Each cell's mean and 95% interval, with every seed as a dot.", _cells)}
    if len(study.effects):
        caption = "Effects with 95% intervals. Filled marks hold after Holm's correction."
        plots["effects"] = Plot(caption, _effects)
    diverged = any(cell.diverged for cell in study.grid)
    for name, meaning in _CURVES.items():
        if any(name in run.curves and run.kept != "last" for cell in study.grid for run in cell.all_runs):
            ends = " A line ends where one of its seeds diverged." * (name != "score" and diverged)
            plots[name] = Plot(f"{meaning} during training. {bands}{ends}", partial(_curves, name))
    if len(study.normalised):
        caption = (
            "Human-normalised score of each game, with 95% intervals. Random play is 0 and the human 100."
        )
        plots["normalised"] = Plot(caption, _normalised)
    if any(len(cell.rates) > 1 for cell in study.grid):
        plots["rates"] = Plot("Score against learning rate, with 95% intervals over seeds.", _rates)
    for i, factor in enumerate(study.factors):
        if factor != "run" and any(len(design.levels[i]) > 2 for design in study.designs.values()):
            name = "response-" + re.sub(r"[^\w.-]", "_", factor, flags=re.ASCII)[:60]
            caption = f"Score at each level of {factor}, with 95% intervals. The reference level is dotted."
            plots[name + f"-{i}" * (name in plots)] = Plot(caption, partial(_response, i))
    if len(study.games) > MOST_PANELS or any(
        len(design.cells) > MOST_ROWS for design in study.designs.values()
    ):
        limit = f" At most {MOST_PANELS} panels and {MOST_ROWS} cells of a game are drawn."
        plots = {name: Plot(plot.caption + limit, plot.draw) for name, plot in plots.items()}
    return plots


def draw(study: "Study", name: str, measure: str) -> StudyFigure:
    plots = catalogue(study)
    if name not in plots:
        raise InputError(f"This study has no figure {name!r}. It has {listing(plots, len(plots))}.")
    with style():
        figure = plots[name].draw(study, measure)
        # Laying out is most of the cost of saving, so it is done once for all formats.
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        figure.set_layout_engine(None)
    return figure


def _line_panels(study: "Study", cells: Sequence[Cell]) -> dict[str, list[tuple[str, Cell]]]:
    """A panel for each game. A crowded full factorial is also split by its last factor."""
    design = study.designs[study.games[0]]
    complete = len(design.cells) == math.prod(map(len, design.levels))
    split = complete and len(study.factors) > 1 and len(design.cells) > 5 and len(study.games) <= 7
    panels: dict[str, list[tuple[str, Cell]]] = {}
    for cell in cells:
        pairs = [f"{factor}={level}" for factor, level in zip(study.factors, cell.levels, strict=True)]
        title, label = (
            (f"{cell.game}, {pairs[-1]}", ", ".join(pairs[:-1]))
            if split
            else (cell.game, study.label(cell.levels))
        )
        panels.setdefault(title, []).append((label, cell))
    return {title: lines[:MOST_ROWS] for title, lines in panels.items()}


def _line_figure(
    panels: dict[str, list[tuple[str, Cell]]], share_within_game: bool = True
) -> tuple[StudyFigure, list[Axes]]:
    games = [lines[0][1].game for lines in panels.values()]
    paired = len(games) == 2 * len(set(games))
    figure, axes = new_panels(list(panels), 2.7 if len(panels) <= 2 else 1.9, columns=2 if paired else 3)
    first: dict[str, Axes] = {}
    for game, ax in zip(games, axes, strict=False):
        if first.setdefault(game, ax) is not ax and share_within_game:
            ax.sharey(first[game])
    return figure, axes


def _seed_curves(cell: Cell, name: str, measure: str) -> tuple[Floats, Floats] | None:
    """Steps, and `[steps, seeds]` at the preferred rate. NaN where a seed has no value."""
    runs = [row[cell.preferred(measure if measure in cell.by_rate else "final")] for row in cell.runs]
    curves = [(r.curves["step"], r.curves[name]) for r in runs if name in r.curves and r.kept != "last"]
    if not curves:
        return None
    steps = max((own for own, _ in curves), key=len)
    steps = steps[np.unique(np.linspace(0, len(steps) - 1, _MOST_POINTS).round().astype(int))]
    values = np.array(
        [np.interp(steps, own, np.where(np.isfinite(v), v, np.nan), right=np.nan) for own, v in curves]
    )
    return steps, values.T


def _curves(name: str, study: "Study", measure: str) -> StudyFigure:
    data = {cell: curves for cell in study.grid if (curves := _seed_curves(cell, name, measure))}
    panels = _line_panels(study, list(data) or study.grid)
    figure, axes = _line_figure(panels, share_within_game=name == "score")
    looks = Looks()
    for label in (label for lines in _line_panels(study, study.grid).values() for label, _ in lines):
        looks[label]  # a cell looks the same in every figure, even if another lacks this curve
    for ax, lines in zip(axes, panels.values(), strict=False):
        peaks, bands = [], []
        for label, cell in (line for line in lines if line[1] in data):
            steps, values = data[cell]
            # Where a seed has diverged, a mean of the survivors would flatter, so the line ends there.
            mean, low, high = t_band(values)
            ax.plot(steps, mean, markevery=max(1, len(steps) // 6), linewidth=1.2, **looks[label])
            known = values[np.isfinite(values)]
            if len(known):
                ax.update_datalim([(steps[0], known.min()), (steps[0], known.max())])
                peaks.append(abs(known).max())
            bands.append((steps, low, high, looks[label]["color"]))
        if (
            name != "score" and peaks and max(peaks) > 200 * min(peaks) > 0
        ):  # one exploding cell would flatten the rest
            ax.set_yscale("symlog", linthresh=10 ** math.floor(math.log10(min(peaks))))
            ax.yaxis.get_major_locator().set_params(numticks=6)  # type: ignore[call-arg]
            ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        # The seeds set the range: with two or three, the bands would.
        limits = ax.dataLim.frozen()
        for steps, low, high, colour in bands:
            ax.fill_between(steps, low, high, color=colour, alpha=0.15, linewidth=0)
        ax.dataLim.set(limits)
        ax.autoscale_view()
        ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    counter = any(run.kept == "counter" for cell in data for run in cell.all_runs)
    figure.supxlabel("W&B step" if counter else "Agent steps")
    figure.supylabel(_CURVES[name])
    looks.add_legend(figure)
    return figure


def _errors(estimates: Sequence[Estimate]) -> Floats:
    return np.nan_to_num([[e.value - e.low for e in estimates], [e.high - e.value for e in estimates]]).clip(
        0
    )


def _score_label(study: "Study", measure: str) -> str:
    return measure_name(study.grid, measure).capitalize()


def _cells(study: "Study", measure: str) -> StudyFigure:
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
            xerr=_errors(estimates),
            fmt="|",
            color="0.1",
            markersize=11,
            markeredgewidth=1.5,
            linewidth=1,
            zorder=4,
        )
    figure.supxlabel(_score_label(study, measure))
    return figure


def _effect_label(row: Any) -> str:
    term = row.effect.partition(" | ")[0]
    if row.kind != "interaction":
        term = re.sub(r"\[.*?\]", "", term) + f" ({row.difference})"
    return term + (f" | {row.given}" if row.given not in ("", "full recipe") else "")


def _effects(study: "Study", measure: str) -> StudyFigure:
    frame = study.effects[study.effects["measure"] == measure]
    if frame["effect"].nunique() > MOST_ROWS:
        frame = frame.sort_values("kind", key=lambda kind: kind == "interaction", kind="stable")
    rows = {name: row for row, name in enumerate(frame["effect"].unique()[:MOST_ROWS])}
    games = list(frame["game"].unique())
    titles = ["all (full agent = 1)" if game == ACROSS_GAMES else game for game in games]
    labels = {row.effect: _effect_label(row) for row in frame.itertuples()}
    figure, axes = new_row_panels(titles or ["no effects"], [labels[name] for name in rows] or [""])
    for ax, game in zip(axes, games, strict=False):
        own = frame[(frame["game"] == game) & frame["effect"].isin(rows)]
        y = own["effect"].map(rows)
        ax.axvline(0, color="0.3", linewidth=0.8)
        ax.hlines(y, own["ci_low"], own["ci_high"], color=COLOURS[0], linewidth=1.3)
        faces = [COLOURS[0] if p < ALPHA else (1, 1, 1) for p in own["p_holm"]]
        ax.scatter(own["estimate"], y, s=22, facecolors=faces, edgecolors=[COLOURS[0]], zorder=3)
    figure.supxlabel(f"Effect on the {measure_name(study.grid, measure)}")
    return figure


def _normalised(study: "Study", measure: str) -> StudyFigure:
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
            [e.value for e in own.values()], y, xerr=_errors(list(own.values())), elinewidth=1, **look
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
    ax.set_xlabel(f"{_score_label(study, measure)}, % of human" + " (logarithmic above 100)" * stretched)
    looks.add_legend(figure, lines=False)
    return figure


def _rates(study: "Study", measure: str) -> StudyFigure:
    cells = [c for c in study.grid if measure in c.by_rate and None not in map(as_number, c.rates)]
    panels = _line_panels(study, cells or study.grid)
    figure, axes = _line_figure(panels)
    looks = Looks()
    for ax, lines in zip(axes, panels.values(), strict=False):
        lines = [line for line in lines if line[1] in cells]
        rates = sorted({rate for _, cell in lines for rate in cell.rates}, key=float)
        for k, (label, cell) in enumerate(lines):
            mean, low, _ = t_band(cell.by_rate[measure].T)
            x = np.array([rates.index(rate) for rate in cell.rates]) + _dodge(k, len(lines))
            ax.errorbar(x, mean, np.nan_to_num(mean - low), linewidth=1.1, elinewidth=0.7, **looks[label])
        ax.set_xticks(
            range(len(rates)), [f"{float(rate):.3g}" for rate in rates], rotation=45 * (len(rates) > 3)
        )
    figure.supxlabel("Learning rate")
    figure.supylabel(_score_label(study, measure))
    looks.add_legend(figure)
    return figure


def _dodge(k: int, total: int) -> float:
    return 0.25 * ((k + 0.5) / total - 0.5)


def _response(factor: int, study: "Study", measure: str) -> StudyFigure:
    games = [game for game in study.games if len(study.designs[game].levels[factor]) > 1]
    figure, axes = new_panels(games, 2.7 if len(games) <= 2 else 2.0)
    looks = Looks()
    for ax, game in zip(axes, games, strict=False):
        design = study.designs[game]
        levels = design.levels[factor]
        lines: dict[Levels, dict[int, Estimate]] = {}
        for cell in study.cells_of(game):
            if measure in cell.samples and cell.levels[factor] in levels:
                context = design.moved({factor: design.reference[factor]}, cell.levels)
                lines.setdefault(context, {})[levels.index(cell.levels[factor])] = cell.samples[
                    measure
                ].estimate()
        lines = {context: points for context, points in lines.items() if len(points) > 1}
        ordered = None not in map(as_number, levels)
        for k, (context, points) in enumerate(lines.items()):
            label = ", ".join(f"{study.factors[i]}={context[i]}" for i in design.varying if i != factor)
            look = joined(looks[label], ordered)
            x, estimates = np.array(list(points)) + _dodge(k, len(lines)), list(points.values())
            ax.errorbar(
                x, [e.value for e in estimates], _errors(estimates), linewidth=1.1, elinewidth=0.7, **look
            )
        ax.axvline(levels.index(design.reference[factor]), color="0.4", linewidth=0.8, linestyle=":")
        slanted = {"rotation": 35, "ha": "right"} if sum(map(len, levels)) > 60 // min(3, len(games)) else {}
        ax.set_xticks(range(len(levels)), [shortened(level, 20) for level in levels], **slanted)  # type: ignore[arg-type]
        ax.set_xlim(-0.4, len(levels) - 0.6)
    figure.supxlabel(textwrap.shorten(study.factors[factor], 90))
    figure.supylabel(_score_label(study, measure))
    looks.add_legend(figure)
    return figure
