"""Which figures a study has the data for, and drawing one by its name."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from analysis.model.errors import InputError, listing
from analysis.report.plots.canvas import MOST_PANELS, MOST_ROWS, StudyFigure, style
from analysis.report.plots.curves import CURVE_LABELS, draw_curves
from analysis.report.plots.estimates import draw_cells, draw_effects, draw_normalised
from analysis.report.plots.responses import draw_profile, draw_response, draw_tuning
from analysis.report.plots.summary import draw_summary, drawable
from analysis.results import Results


class Plot(NamedTuple):
    caption: str
    draw: Callable[[Results, str], StudyFigure]


def catalogue(results: Results) -> dict[str, Plot]:
    """The figures that the study has data for, in the report's order."""
    curves = dict(_curves(results))
    if results.options.partial:
        return curves
    plots = {}
    if drawable(results):
        plots["summary"] = Plot("What each part is worth.", draw_summary)
    plots["cells"] = Plot("Each cell's mean and 95% interval, with every seed as a dot.", draw_cells)
    if results.effects:
        plots["effects"] = Plot("All effects, with 95% intervals.", draw_effects)
    plots |= {"score": curves.pop("score")} if "score" in curves else {}
    if results.normalised:
        caption = (
            "Human-normalised score of each game, with 95% intervals. Random play is 0 and the human 100."
        )
        plots["normalised"] = Plot(caption, draw_normalised)
    if results.aggregates:
        caption = "Performance profiles: the share of runs above each score. Bands are 95% intervals."
        plots["profile"] = Plot(caption, draw_profile)
    for name, plot in _responses(results):
        name = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)[:70]
        plots[name + f"-{len(plots)}" * (name in plots)] = plot
    plots |= curves
    if len(results.games) > MOST_PANELS or any(len(cells) > MOST_ROWS for cells in results.games.values()):
        limit = f" At most {MOST_PANELS} panels and {MOST_ROWS} cells of a game are drawn."
        plots = {name: Plot(plot.caption + limit, plot.draw) for name, plot in plots.items()}
    return plots


def _curves(results: Results) -> Iterator[tuple[str, Plot]]:
    runs = [line.runs(results.options.measure) for line in results.lines]
    recorded = {name for own in runs for run in own for name in run.curves}
    bands = (
        "Bands are 95% intervals over seeds."
        if any(len(own) > 1 for own in runs)
        else "Each line is one seed."
    )
    if results.options.partial:
        bands = "Each line is the mean of the seeds that have come that far."
    elif any(len(cell.cell.candidates) > 1 for cell in results.cells):
        bands += " Each cell is at the tuned values that it prefers."
    diverged = any(cell.cell.diverged for cell in results.cells) and not results.options.partial
    for name, meaning in CURVE_LABELS.items():
        if name in recorded:
            ends = " A line ends where one of its seeds diverged." * (name != "score" and diverged)
            yield name, Plot(f"{meaning} during training. {bands}{ends}", partial(draw_curves, name))


def _responses(results: Results) -> Iterator[tuple[str, Plot]]:
    roles, names = results.design.roles, results.names
    tried = [(cell.search[0] if cell.search else cell).cell.candidates for cell in results.cells]
    for i, key in enumerate(roles.tuned):
        if any(len({candidate[i] for candidate in own}) > 1 for own in tried):
            what = "the learning rate" if key == "lr" else names.factor(key)
            caption = f"Score against {what}, with 95% intervals. A ring marks each cell's choice."
            yield "rates" if key == "lr" else f"tuning-{key}", Plot(caption, partial(draw_tuning, key))
    layouts = {results.design.games[game].layout for game in results.games}
    for i, factor in enumerate(roles.factors):
        if factor != "run" and any(layout and len(layout.levels[i]) > 2 for layout in layouts):
            caption = (
                f"Score at each level of {names.factor(factor)}, with 95% intervals. The reference is dotted."
            )
            yield f"response-{factor}", Plot(caption, partial(draw_response, i))


def draw(results: Results, name: str, measure: str) -> StudyFigure:
    plots = catalogue(results)
    if name not in plots:
        raise InputError(f"This study has no figure {name!r}. It has {listing(plots, len(plots))}.")
    with style():
        figure = plots[name].draw(results, measure)
        # Laying out is most of the cost of saving, so it is done once for all formats.
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        figure.set_layout_engine(None)
    return figure
