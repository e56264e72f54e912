"""A cell: the runs of one game and one combination of factors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analysis.design.factors import Levels
from analysis.model.runs import Floats, Run
from analysis.model.settings import UNSET, as_number


@dataclass(frozen=True, eq=False)
class Cell:
    game: str
    levels: Levels
    seeds: tuple[str, ...]
    candidates: tuple[Levels, ...]  # each combination of the tuned settings that it tried
    runs: list[list[Run]]  # [seeds][candidates], with no gaps
    schedule: Floats  # the steps at which a whole run was scored

    @property
    def first(self) -> Run:
        return self.runs[0][0]

    @property
    def settings(self) -> dict[str, str]:
        return self.first.settings

    @cached_property
    def all_runs(self) -> list[Run]:
        return [run for row in self.runs for run in row]

    @cached_property
    def evaluations(self) -> int:
        """How many values each seed's `best` is the maximum of."""
        scored = max(sum(int((run.curves["step"] > 0).sum()) for run in row) for row in self.runs)
        return max(scored, len(self.candidates) * int((self.schedule > 0).sum())) if self.diverged else scored

    @cached_property
    def diverged(self) -> int:
        return sum(run.status == "diverged" for run in self.all_runs)

    @cached_property
    def steps(self) -> float:
        """One whole run's agent steps; NaN where the source does not say."""
        return max((run.last_step for run in self.all_runs if run.kept != "counter"), default=0) or math.nan

    @cached_property
    def updates(self) -> float:
        known = (run.curves["updates"] for run in self.all_runs if "updates" in run.curves)
        return max((float(np.nanmax(updates)) for updates in known), default=math.nan)

    @cached_property
    def samples_per_update(self) -> float:
        curves, settings = self.first.curves, self.settings
        if {"samples", "updates"} <= curves.keys() and curves["updates"][-1] > 0:
            return float(curves["samples"][-1] / curves["updates"][-1])
        if not self.first.whole_config:
            return math.nan
        keys = ("replay.window", "update_every") if settings.get("replay") == "off" else ("batch_size",)
        return next(filter(None, (as_number(settings.get(key)) for key in keys)), math.nan)

    @cached_property
    def versions(self) -> dict[str, tuple[str, ...]]:
        """Every version of each package that its runs saw."""
        seen = sorted(
            {pair for run in self.all_runs for versions in run.versions for pair in versions.items()}
        )
        return {name: tuple(v for n, v in seen if n == name) for name, _ in seen}


def shared_candidates(cells: Sequence[Cell], tuned: Sequence[str]) -> list[list[int]]:
    """For each cell, those of its candidates that all the others tried too.

    A setting does not bind a cell that has no use for it, or a run of another tool. Nor does it bind anyone if
    the same search chose it for each cell, on other seeds.
    """
    kept = [list(range(len(cell.candidates))) for cell in cells]
    if all(cell.candidates == cells[0].candidates for cell in cells) or any(c.first.named_by for c in cells):
        return kept
    searched = {key for key in tuned if all(key in c.first.chosen | c.first.unused for c in cells)}
    binding = [
        {i for i, key in enumerate(tuned) if key not in searched and cell.candidates[0][i] != UNSET}
        for cell in cells
    ]
    rivals = {(cell.candidates, frozenset(keys)) for cell, keys in zip(cells, binding, strict=True)}
    for cell, own_keys, own in zip(cells, binding, kept, strict=True):
        for candidates, keys in rivals:
            both = sorted(own_keys & keys)
            tried = {tuple(candidate[i] for i in both) for candidate in candidates}
            own[:] = [k for k in own if tuple(cell.candidates[k][i] for i in both) in tried]
    return kept
