"""A cell: the runs of one game and one combination of factors, and each seed's scores."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analysis.model.options import DIAGNOSTICS
from analysis.model.runs import Floats, Run
from analysis.samples import Sample

Levels = tuple[str, ...]


@dataclass(eq=False)
class Cell:
    game: str
    levels: Levels
    seeds: tuple[str, ...]
    rates: tuple[str, ...]
    runs: list[list[Run]]  # [seeds][rates], with no gaps

    @property
    def settings(self) -> dict[str, str]:
        return self.runs[0][0].settings

    @cached_property
    def all_runs(self) -> list[Run]:
        return [run for row in self.runs for run in row]

    @cached_property
    def by_rate(self) -> dict[str, Floats]:
        """Each measure as `[seeds, rates]`."""
        measured = [[_measures(run) for run in row] for row in self.runs]
        return {name: np.array([[m[name] for m in row] for row in measured]) for name in measured[0][0]}

    @cached_property
    def samples(self) -> dict[str, Sample]:
        return {
            name: Sample.untuned(self.seeds, s.max(axis=1)) if name == "best" else Sample.tuned(self.seeds, s)
            for name, s in self.by_rate.items()
        }

    @cached_property
    def diagnostics(self) -> dict[str, Sample]:
        """Each seed's mean after step 0, at the preferred rate, of the diagnostics that every seed has."""
        rate = self.preferred("final")
        means = {name: [_mean_after_start(row[rate], name) for row in self.runs] for name in DIAGNOSTICS}
        return {n: Sample.untuned(self.seeds, np.array(m)) for n, m in means.items() if np.isfinite(m).all()}

    @cached_property
    def start(self) -> Sample | None:
        """The score before any learning."""
        if any(run.kept == "last" or run.curves["step"][0] != 0 for run in self.all_runs):
            return None
        return Sample.untuned(
            self.seeds, np.mean([[r.curves["score"][0] for r in row] for row in self.runs], 1)
        )

    @property
    def evaluations(self) -> int:
        """How many values each seed's `best` is the maximum of."""
        return max(sum(int((run.curves["step"] > 0).sum()) for run in row) for row in self.runs)

    @property
    def diverged(self) -> int:
        return sum(run.status == "diverged" for run in self.all_runs)

    def spent(self, curve: str) -> float:
        """One whole run's agent steps or updates; NaN where the source does not say."""
        known = [run for run in self.all_runs if run.kept != "counter" and curve in run.curves]
        most = max((float(np.nanmax(run.curves[curve])) for run in known), default=math.nan)
        return math.nan if curve == "step" and most == 0 else most

    def preferred(self, measure: str) -> int:
        return int(self.by_rate[measure].sum(axis=0).argmax())

    def at_edge(self, measure: str) -> bool:
        """Whether a rate outside the grid might do better: no inner rate is as good as an outer one."""
        means = self.by_rate[measure].mean(axis=0)
        return len(means) > 1 and means.min() < means.max() and not (means[1:-1] == means.max()).any()


def _mean_after_start(run: Run, curve: str) -> float:
    if curve not in run.curves:
        return math.nan
    values = run.curves[curve][(run.curves["step"] > 0) & np.isfinite(run.curves[curve])]
    return float(values.mean()) if len(values) else math.nan


def _measures(run: Run) -> dict[str, float]:
    if run.kept == "last":
        return {"final": float(run.curves["score"][-1])}
    scores = run.curves["score"][run.curves["step"] > 0]
    last_eighth = scores[-math.ceil(len(scores) / 8) :]
    return {"best": scores.max(), "final": last_eighth.mean(), "auc": scores.mean()}
