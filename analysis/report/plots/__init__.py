"""Which figures a study has the data for, and drawing one by its name."""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from analysis.model.errors import InputError, listing
from analysis.report.plots.canvas import MOST_PANELS, MOST_ROWS, StudyFigure, style
from analysis.report.plots.curves import CURVE_LABELS, draw_curves
from analysis.report.plots.estimates import draw_cells, draw_effects, draw_normalised
from analysis.report.plots.responses import draw_rates, draw_response
from analysis.results import Results


class Plot(NamedTuple):
    caption: str
    draw: Callable[[Results, str], StudyFigure]


def catalogue(study: Results) -> dict[str, Plot]:
    """The figures that the study has data for, in the report's order."""
    several = any(len(cell.seeds) > 1 for cell in study.grid)
    tuned = any(len(cell.rates) > 1 for cell in study.grid)
    bands = "Bands are 95% intervals over seeds." if several else "Each line is one seed."
    bands += " Each cell is at its preferred learning rate." * tuned
    plots = {"cells": Plot("Each cell's mean and 95% interval, with every seed as a dot.", draw_cells)}
    if len(study.effects):
        caption = "Effects with 95% intervals."
        plots["effects"] = Plot(caption, draw_effects)
    diverged = any(cell.diverged for cell in study.grid)
    for name, meaning in CURVE_LABELS.items():
        if any(name in run.curves and run.kept != "last" for cell in study.grid for run in cell.all_runs):
            ends = " A line ends where one of its seeds diverged." * (name != "score" and diverged)
            plots[name] = Plot(f"{meaning} during training. {bands}{ends}", partial(draw_curves, name))
    if len(study.normalised):
        caption = (
            "Human-normalised score of each game, with 95% intervals. Random play is 0 and the human 100."
        )
        plots["normalised"] = Plot(caption, draw_normalised)
    if tuned:
        plots["rates"] = Plot("Score against learning rate, with 95% intervals over seeds.", draw_rates)
    for i, factor in enumerate(study.factors):
        if factor != "run" and any(len(design.levels[i]) > 2 for design in study.designs.values()):
            name = "response-" + re.sub(r"[^\w.-]", "_", factor, flags=re.ASCII)[:60]
            caption = f"Score at each level of {factor}, with 95% intervals. The reference level is dotted."
            plots[name + f"-{i}" * (name in plots)] = Plot(caption, partial(draw_response, i))
    if len(study.games) > MOST_PANELS or any(
        len(design.cells) > MOST_ROWS for design in study.designs.values()
    ):
        limit = f" At most {MOST_PANELS} panels and {MOST_ROWS} cells of a game are drawn."
        plots = {name: Plot(plot.caption + limit, plot.draw) for name, plot in plots.items()}
    return plots


def draw(study: Results, name: str, measure: str) -> StudyFigure:
    plots = catalogue(study)
    if name not in plots:
        raise InputError(f"This study has no figure {name!r}. It has {listing(plots, len(plots))}.")
    with style():
        figure = plots[name].draw(study, measure)
        # Laying out is most of the cost of saving, so it is done once for all formats.
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        figure.set_layout_engine(None)
    return figure
