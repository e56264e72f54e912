"""A cell: the runs of one game and one combination of factors."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analysis.model.runs import Run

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
