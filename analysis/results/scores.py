"""A cell with each seed's scores, and what tuning chose for it."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from analysis.design.cells import Cell
from analysis.model.options import DIAGNOSTICS
from analysis.model.runs import Floats
from analysis.model.settings import UNSET, as_number, level_order
from analysis.results.measures import mean_after_start, measures
from analysis.stats.intervals import Estimate, skewed_interval
from analysis.stats.samples import Sample


class Choice(NamedTuple):
    """What one tuned setting came to in one cell."""

    value: str
    tried: dict[str, Floats]  # each value's scores by seed, with any other tuned settings at their best
    at_edge: bool  # no inner value is as good, so one outside the grid might do better

    @property
    def estimates(self) -> dict[str, Estimate]:
        return {value: skewed_interval(scores) for value, scores in self.tried.items()}


class Scored:
    def __init__(
        self, cell: Cell, tuned: Sequence[str], sign: int, search: tuple[Scored, str] | None = None
    ) -> None:
        """`search` has the runs that tuned this cell on other seeds, and the measure that they went by."""
        self.cell, self.game, self.levels, self.seeds = cell, cell.game, cell.levels, cell.seeds
        if outside := [
            cell.settings[key] for key in cell.first.named_by
        ]:  # its seed 0 shares no luck with ours
            self.seeds = tuple(f"{outside} {seed}" for seed in cell.seeds)
        self.search, self._tuned, self._sign = search, tuned, sign
        self._saved_edges = {key for run in cell.all_runs for key in run.at_edge}
        measured = [[measures(run, cell.schedule, sign) for run in row] for row in cell.runs]
        # Each measure as [seeds, candidates].
        self.scores = {
            name: np.array([[m[name] for m in row] for row in measured]) for name in measured[0][0]
        }
        self._samples: dict[tuple[str, tuple[int, ...]], Sample] = {}
        self.recorded = [name for name in DIAGNOSTICS if any(name in r.curves for r in cell.runs[0])]
        self._choices: dict[str, dict[str, Choice]] = {}
        self._diagnostics: dict[int, dict[str, Sample]] = {}
        self.samples = {name: self.sample(name) for name in self.scores}

    def sample(self, measure: str, among: Sequence[int] = ()) -> Sample:
        """With the choice made among those candidates, or all."""
        key = measure, tuple(among) if len(among) < len(self.cell.candidates) else ()
        if key not in self._samples:
            scores = self.scores[measure][:, list(key[1]) or slice(None)]
            if measure == "best":
                self._samples[key] = Sample.untuned(
                    self.seeds, self._sign * (self._sign * scores).max(axis=1)
                )
            else:
                self._samples[key] = Sample.tuned(self.seeds, scores, self._sign)
        return self._samples[key]

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """Of each measure and each diagnostic."""
        return {name: sample.estimate() for name, sample in (self.samples | self.diagnostics()).items()}

    def diagnostics(self, among: Sequence[int] = ()) -> dict[str, Sample]:
        """Each seed's mean after step 0, at the preferred candidate, of the diagnostics that every seed has."""
        k = self.preferred("final", among) if self.recorded else 0
        if k not in self._diagnostics:
            runs = [row[k] for row in self.cell.runs]
            means = {n: [mean_after_start(r, n) for r in runs] for n in self.recorded}
            whole = {name: own for name, own in means.items() if np.isfinite(own).all()}
            self._diagnostics[k] = {n: Sample.untuned(self.seeds, np.array(own)) for n, own in whole.items()}
        return self._diagnostics[k]

    def preferred(self, measure: str, among: Sequence[int] = ()) -> int:
        among = among or range(len(self.cell.candidates))
        if len(among) == 1:
            return among[0]
        totals = self._sign * self.scores.get(measure, self.scores["final"]).sum(axis=0)
        return among[int(totals[list(among)].argmax())]

    def choices(self, measure: str) -> dict[str, Choice]:
        if measure not in self._choices:
            self._choices[measure] = self._chosen(measure)
        return self._choices[measure]

    def _chosen(self, measure: str) -> dict[str, Choice]:
        chosen = self.cell.candidates[self.preferred(measure)]
        tried, measure = self.search or (self, measure)
        scores = tried.scores.get(measure, tried.scores["final"])
        means = self._sign * scores.mean(axis=0)
        found = {}
        for i, key in enumerate(self._tuned):
            best = {tried.cell.candidates[k][i]: k for k in means.argsort(kind="stable")}
            values = sorted(best, key=level_order)
            heights = means[[best[value] for value in values]]
            is_range = len(values) > 1 and None not in map(as_number, values) and np.ptp(heights) > 0
            at_edge = is_range and chosen[i] in (values[0], values[-1]) and heights.max() not in heights[1:-1]
            at_edge |= key in self._saved_edges
            if chosen[i] != UNSET:
                found[key] = Choice(
                    chosen[i], {value: scores[:, best[value]] for value in values}, bool(at_edge)
                )
        return found

    def at_edge(self, measure: str) -> bool:
        is_tuned = len(self.cell.candidates) > 1 or self.search is not None or bool(self._saved_edges)
        return is_tuned and any(choice.at_edge for choice in self.choices(measure).values())

    @property
    def untrained(self) -> float:
        """The mean score at step 0."""
        runs = self.cell.all_runs
        if any(run.kept != "curve" or run.curves["step"][0] != 0 for run in runs):
            return math.nan
        return float(np.mean([run.curves["score"][0] for run in runs]))
