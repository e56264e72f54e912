"""The score, the held-out Q and the diagnostics against steps, with bands."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, FuncFormatter

from analysis.model.options import DIAGNOSTICS
from analysis.report.plots.canvas import StudyFigure
from analysis.report.plots.lines import line_figure, line_panels
from analysis.report.plots.looks import RANDOM_PLAY, Looks
from analysis.results import Results
from analysis.results.curves import Line

# The ratio between cells at which the largest would flatten the rest. Sizes are compared by ratio anyway.
_LOGARITHMIC_BEYOND = {"score": math.inf, "target_drift": 10, "sample_age": 10, "q_error": 10}
_MOST_BANDS = 8
CURVE_LABELS = {"score": "Score", "q_mean": "Mean max Q on held-out states", **DIAGNOSTICS}


def draw_curves(name: str, results: Results, measure: str) -> StudyFigure:
    lines = [line for line in results.lines if any(name in run.curves for run in line.runs(measure))]
    panels, looks = line_panels(results, lines or results.lines), Looks(results)
    figure, axes = line_figure(panels, share_within_game=name == "score")
    for ax, own in zip(axes, panels.values(), strict=True):
        plot_lines(ax, own, name, results, measure, looks)
    figure.supxlabel(step_label(lines, measure))
    figure.supylabel(score_label(lines, measure) if name == "score" else CURVE_LABELS[name])
    looks.legend(figure, (line.levels for own in panels.values() for line in own), floor=name == "score")
    return figure


def step_label(lines: Sequence[Line], measure: str) -> str:
    is_counter = any(run.kept == "counter" for line in lines for run in line.runs(measure)[:1])
    return "W&B step" if is_counter else "Agent steps"


def score_label(lines: Sequence[Line], measure: str) -> str:
    kinds = {run.protocol["score"] for line in lines for run in line.runs(measure)[:1]}
    return (
        {"evaluations": "Evaluation score", "training returns": "Training return"}.get(
            min(kinds, default=""), "Score"
        )
        if len(kinds) == 1
        else "Score"
    )


def plot_lines(
    ax: Axes, lines: Sequence[Line], name: str, results: Results, measure: str, looks: Looks
) -> None:
    curves = [(curve, looks[line.levels]) for line in lines if (curve := line.curve(name, measure))]
    for (steps, mean, _, _, extremes), look in curves:
        ax.plot(steps, mean, markevery=max(1, len(steps) // 6), linewidth=1.3, **look)
        ax.update_datalim([(steps[0], extreme) for extreme in extremes])
    peaks = [abs(curve.extremes).max() for curve, _ in curves if len(curve.extremes)]
    if peaks and max(peaks) > _LOGARITHMIC_BEYOND.get(name, 200) * min(peaks) > 0:
        ax.set_yscale("symlog", linthresh=10 ** math.floor(math.log10(min(peaks))))
        ax.yaxis.get_major_locator().set_params(numticks=6)  # type: ignore[call-arg]
        ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    # The seeds set the range: with two or three, the bands would.
    limits = ax.dataLim.frozen()
    for curve, look in curves if len(curves) <= _MOST_BANDS else ():
        ax.fill_between(
            curve.steps,
            curve.low,
            curve.high,
            color=look["color"],
            alpha=min(0.14, 0.42 / len(curves)),
            linewidth=0,
        )
    ax.dataLim.set(limits)
    floor = results.floors.get(lines[0].game)
    if name == "score" and floor and floor.is_random_play:
        ax.axhline(floor.score, zorder=1, **RANDOM_PLAY)
    ax.autoscale_view()
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
