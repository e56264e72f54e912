"""A cell's score or diagnostic against steps."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from analysis.design.factors import Levels, Roles
from analysis.model.runs import Floats, Run
from analysis.results.measures import continued
from analysis.results.scores import Scored
from analysis.stats.intervals import t_band

_MOST_POINTS = 100


class Curve(NamedTuple):
    steps: Floats
    mean: Floats
    low: Floats
    high: Floats
    extremes: Floats  # the lowest and the highest value of any seed; empty if there is none


class Line(NamedTuple):
    """What is drawn of one cell: its finished runs, or else whatever has run so far."""

    game: str
    levels: Levels
    scored: Scored | None
    so_far: Sequence[Run] = ()

    def runs(self, measure: str) -> Sequence[Run]:
        if self.scored is None:
            return self.so_far
        k = self.scored.preferred(measure)
        return [row[k] for row in self.scored.cell.runs if row[k].kept != "last"]

    def curve(self, name: str, measure: str) -> Curve | None:
        pairs = [
            continued(run, self.scored.cell.schedule)
            if name == "score" and self.scored
            else (run.curves["step"], run.curves[name])
            for run in self.runs(measure)
            if name in run.curves
        ]
        if not pairs:
            return None
        steps = max((own for own, _ in pairs), key=lambda own: own[-1])
        if len(steps) > _MOST_POINTS:
            edges = np.linspace(
                steps[0], min(own[-1] for own, _ in pairs) if self.scored else steps[-1], _MOST_POINTS + 1
            )
            steps, values = edges[1:], np.array([_binned(edges, *pair) for pair in pairs]).T
        else:
            values = np.array([np.interp(steps, own, _finite(v), right=np.nan) for own, v in pairs]).T
        known = values[np.isfinite(values)]
        extremes = np.array([known.min(), known.max()] if len(known) else [])
        # Where a seed has diverged, a mean of the survivors would flatter, so a finished cell's line ends there.
        mean, low, high = t_band(values)
        if self.scored is None:
            mean = np.ma.masked_invalid(values).mean(axis=1).filled(np.nan)
        return Curve(steps, mean, low, high, extremes)


def line_so_far(game: str, levels: Levels, runs: list[Run], roles: Roles, sign: int) -> Line:
    """At the candidate whose latest scores are best."""
    tried = defaultdict(list)
    for run in runs:
        if len(run.curves["step"]) and run.kept != "last":
            tried[roles.candidate(run)].append(run)
    best = max(
        tried.values(), key=lambda own: sign * np.mean([r.curves["score"][-1] for r in own]), default=[]
    )
    return Line(game, levels, None, best)


def _finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, np.nan)


def _binned(edges: Floats, steps: Floats, values: Floats) -> Floats:
    """The mean over the steps between each two edges. Single episodes are too noisy to draw."""
    known = np.isfinite(values)
    steps, values = np.append(0, steps[known]), values[known]
    area = np.append(0, np.cumsum(values * np.diff(steps)))
    return np.diff(np.interp(edges, steps, area, right=np.nan)) / np.diff(edges)
