"""Each seed's measures and diagnostics."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from analysis.design import cells
from analysis.design.cells import Levels
from analysis.design.contrasts import Design
from analysis.model.options import DIAGNOSTICS, MEASURES
from analysis.model.runs import Floats, Run
from analysis.model.settings import UNSET
from analysis.stats.samples import Sample


class Baseline(NamedTuple):
    random: float
    human: float  # NaN if only the random score is known
    source: str


class Scored(cells.Cell):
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


@dataclass(frozen=True)
class Scores:
    runs: list[Run]
    factors: list[str]
    grid: list[Scored]
    designs: dict[str, Design]
    baselines: dict[str, Baseline]

    @property
    def games(self) -> list[str]:
        return list(self.designs)

    @property
    def measures(self) -> list[str]:
        return [m for m in MEASURES if any(m in cell.samples for cell in self.grid)]

    @property
    def is_recipe(self) -> bool:
        """Whether the factors are too many to name a cell by all of them."""
        return len(self.factors) > 3

    def cells_of(self, game: str) -> list[Scored]:
        return [cell for cell in self.grid if cell.game == game]

    def label(self, levels: Levels) -> str:
        """A cell's name. With many factors, only how it differs from the full recipe."""
        pairs = [(f, level) for f, level in zip(self.factors, levels, strict=True) if level != UNSET]
        if self.is_recipe:
            full = dict(zip(self.factors, self.designs[self.games[0]].full, strict=True))
            return ", ".join(f"{f}={level}" for f, level in pairs if level != full[f]) or "full recipe"
        return ", ".join(f"{factor}={level}" for factor, level in pairs) or "all runs"
