"""The score, the held-out Q and the diagnostics against steps, with bands."""

import math

import numpy as np
from matplotlib.ticker import EngFormatter, FuncFormatter

from analysis.model.options import DIAGNOSTICS
from analysis.model.runs import Floats
from analysis.report.plots.canvas import (
    Looks,
    StudyFigure,
)
from analysis.report.plots.lines import line_figure, line_panels
from analysis.results import Results
from analysis.results.scores import Scored
from analysis.stats.intervals import t_band

_MOST_POINTS = 300
# The ratio between cells at which the largest would flatten the rest. Sizes are compared by ratio anyway.
_LOGARITHMIC_BEYOND = {"score": math.inf, "target_drift": 10, "sample_age": 10, "q_error": 10}
CURVE_LABELS = {"score": "Evaluation score", "q_mean": "Mean max Q on held-out states", **DIAGNOSTICS}


def _seed_curves(cell: Scored, name: str, measure: str) -> tuple[Floats, Floats] | None:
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


def draw_curves(name: str, study: Results, measure: str) -> StudyFigure:
    data = {cell: curves for cell in study.grid if (curves := _seed_curves(cell, name, measure))}
    panels = line_panels(study, list(data) or study.grid)
    figure, axes = line_figure(panels, share_within_game=name == "score")
    looks = Looks()
    for label in (label for lines in line_panels(study, study.grid).values() for label, _ in lines):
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
        if peaks and max(peaks) > _LOGARITHMIC_BEYOND.get(name, 200) * min(peaks) > 0:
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
    figure.supylabel(CURVE_LABELS[name])
    looks.add_legend(figure)
    return figure
