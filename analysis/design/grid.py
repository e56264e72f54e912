"""Sorts one budget's runs into cells, and accounts for every run that does not count."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import product
from typing import NamedTuple

import numpy as np

from analysis.design.cells import Cell
from analysis.design.factors import Levels, Roles
from analysis.model.errors import InputError
from analysis.model.runs import Floats, Run, shortfalls
from analysis.model.settings import as_number, level_order

Slot = tuple[str, Levels]  # a seed and a candidate
_MOST_GAPS = 1 / 8  # of a grid's runs. With more never run, its rarer candidates were only a pilot


class Problem(NamedTuple):
    game: str
    levels: Levels
    seed: str
    candidate: Levels
    status: str
    outcome: str
    source: str = ""


class Group(NamedTuple):
    """The runs of one game, combination of factors and budget."""

    runs: list[Run]
    cell: Cell | None
    problems: list[Problem]


def levels_order(levels: Levels) -> list[tuple[int, float, str]]:
    return [level_order(level) for level in levels]


def build_groups(runs: Mapping[Levels, list[Run]], roles: Roles, same_seeds: bool) -> dict[Levels, Group]:
    """`same_seeds`: whether a seed that one cell has was meant for the others too."""
    longest = max((run for own in runs.values() for run in own), key=lambda run: run.last_step)
    seed_sets = {
        frozenset(r.seed for r in own) for own in runs.values() if same_seeds and not own[0].named_by
    }
    return {
        levels: _Builder(levels, own, roles).group(() if own[0].named_by else seed_sets, longest)
        for levels, own in runs.items()
    }


def problem(run: Run, roles: Roles, status: str, outcome: str) -> Problem:
    outcome += f" ({run.cause})" if run.cause else ""
    return Problem(run.game, roles.levels(run), run.seed, roles.candidate(run), status, outcome, run.source)


class _Builder:
    def __init__(self, levels: Levels, runs: list[Run], roles: Roles) -> None:
        self.game, self.levels, self.runs, self.roles = runs[0].game, levels, runs, roles
        self.present = {(run.seed, roles.candidate(run)) for run in runs}
        self.problems: list[Problem] = []

    def group(self, seed_sets: Iterable[frozenset[str]], longest_in_game: Run) -> Group:
        usable = self._usable_runs()
        if not usable:
            return Group(self.runs, None, self.problems)
        seeds, candidates = _largest_full_grid(usable, self.present)
        self._report_missing(seed_sets, candidates)
        tuned = "learning rate" if self.roles.tuned == ("lr",) else "tuned setting"
        kept_seeds, kept_candidates = set(seeds), set(candidates)
        for (seed, candidate), run in usable.items():
            if candidate not in kept_candidates:
                self._report(run, run.status or "finished", f"left out: other seeds lack its {tuned}")
            elif seed not in kept_seeds:
                self._report(run, run.status or "finished", f"left out: its seed lacks another {tuned}")
            elif run.status == "diverged":
                first = f"step-{run.curves['step'][0]:,.0f}"
                self._report(run, "diverged", f"counts at its {first} score after step {run.last_step:,.0f}")
        grid = [[usable[seed, candidate] for candidate in candidates] for seed in seeds]
        schedule = self._schedule(grid[0][0], longest_in_game)
        return Group(
            self.runs, Cell(self.game, self.levels, seeds, candidates, grid, schedule), self.problems
        )

    def _usable_runs(self) -> dict[Slot, Run]:
        usable: dict[Slot, Run] = {}
        has_curves = any(run.kept != "last" and len(run.curves["step"]) > 1 for run in self.runs)
        for run, shortfall in zip(self.runs, shortfalls(self.runs), strict=True):
            if fault := _fault(run, shortfall, has_curves):
                self._report(run, fault[0], f"left out: {fault[1]}")
            elif (other := usable.setdefault((run.seed, self.roles.candidate(run)), run)) is not run:
                raise InputError(
                    f"{other.source} and {run.source} have the same settings and seed ({run.seed}) on "
                    f"{self.game}, but different scores. Remove one, or name what differs with --factor."
                )
        return usable

    def _schedule(self, run: Run, longest_in_game: Run) -> Floats:
        total, every = (as_number(run.settings.get(key)) for key in ("steps", "eval.every"))
        is_planned = run.kept == "curve" and "scored_on" not in run.settings
        if total and every and is_planned and any(other.status == "diverged" for other in self.runs):
            return np.append(np.arange(every, total, every), total)
        whole = [other for other in self.runs if other.status != "diverged" and other.kept == run.kept]
        return max(whole or [longest_in_game], key=lambda other: other.last_step).curves["step"]

    def _report_missing(self, seed_sets: Iterable[frozenset[str]], candidates: tuple[Levels, ...]) -> None:
        own = {seed for seed, _ in self.present}
        # Only a cell with mostly the same seeds shows what was planned for this one.
        planned = own.union(*(s for s in seed_sets if len(s) <= 5 * len(own) and 2 * len(s & own) > len(own)))
        for slot in product(sorted(planned, key=level_order), candidates):
            if slot not in self.present:
                self.problems.append(
                    Problem(self.game, self.levels, *slot, "missing", "left out: no such run")
                )

    def _report(self, run: Run, status: str, outcome: str) -> None:
        self.problems.append(problem(run, self.roles, status, outcome))


def _fault(run: Run, shortfall: str | None, cell_has_curves: bool) -> tuple[str, str] | None:
    """The status and the reason of a run that cannot be scored."""
    diverged = run.status == "diverged"
    if run.status not in (None, "finished", "diverged"):
        return str(
            run.status
        ), f"it reached step {run.last_step:,.0f}" if run.last_step else "it did not finish"
    if not len(run.curves["step"]):
        return "diverged" if diverged else "no score", "it has no evaluation"
    if run.kept == "last" and (cell_has_curves or diverged):
        return "diverged" if diverged else "no curve", "only its last score is known"
    if shortfall:
        return "unfinished", shortfall
    if run.kept != "last" and run.last_step == 0 and not diverged:
        return "unfinished", "it has no evaluation after step 0"
    return None


def _largest_full_grid(
    usable: Iterable[Slot], present: set[Slot]
) -> tuple[tuple[str, ...], tuple[Levels, ...]]:
    """Seeds and candidates with no run missing, since a seed with fewer tries would have a lower `best`."""
    seeds_at = defaultdict(set)
    for seed, candidate in usable:
        seeds_at[candidate].add(seed)
    started = Counter(candidate for _, candidate in present)
    most = max(started[candidate] for candidate in seeds_at)
    has_pilot = started.total() < (1 - _MOST_GAPS) * most * len(started)
    tried = (candidate for candidate in seeds_at if started[candidate] == most or not has_pilot)
    ranked = sorted(tried, key=lambda candidate: (-len(seeds_at[candidate]), levels_order(candidate)))
    seeds, best_seeds, best_width = seeds_at[ranked[0]], seeds_at[ranked[0]], 1
    for width, candidate in enumerate(ranked, 1):
        seeds = seeds & seeds_at[candidate]
        if len(seeds) * width >= len(best_seeds) * best_width:
            best_seeds, best_width = seeds, width
    return tuple(sorted(best_seeds, key=level_order)), tuple(sorted(ranked[:best_width], key=levels_order))
