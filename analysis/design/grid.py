"""Sorts runs into cells, and accounts for every run that does not count."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from analysis.design.cells import Cell, Levels
from analysis.model.errors import InputError, listing
from analysis.model.options import MAX_CELLS_PER_GAME
from analysis.model.runs import Run, shortfalls
from analysis.model.settings import UNSET, as_number, level_order

Slot = tuple[str, str]  # seed, learning rate
# Logs written at episode ends never stop on the same step.
FINISHED_SHARE = 0.98


@dataclass(frozen=True)
class Problem:
    game: str
    levels: Levels
    seed: str
    rate: str
    status: str
    outcome: str
    source: str = ""


def build_cells(runs: list[Run], factors: list[str]) -> tuple[list[Cell], list[Problem]]:
    games: dict[str, dict[Levels, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        games[run.game][tuple(run.settings.get(factor, UNSET) for factor in factors)].append(run)
    cells, problems = [], []
    for game, groups in sorted(games.items()):
        if len(groups) > MAX_CELLS_PER_GAME:
            raise InputError(
                f"{game} has {len(groups):,} combinations of {listing(factors)}, over the limit of "
                f"{MAX_CELLS_PER_GAME}. Drop settings that are no factors with --ignore."
            )
        seed_sets = {frozenset(run.seed for run in group) for group in groups.values()}
        longest = max((run for group in groups.values() for run in group), key=lambda run: run.last_step)
        for levels in sorted(groups, key=lambda levels: [level_order(level) for level in levels]):
            builder = _CellBuilder(game, levels, groups[levels], longest)
            if cell := builder.build(seed_sets):
                cells.append(cell)
            problems += builder.problems
    if not cells:
        first = problems[0]
        raise InputError(
            f"No run can be scored. The first of {len(runs)}, {first.source}, is {first.status} and "
            f"{first.outcome}. Wait for a run to finish, or choose a metric that was logged throughout."
        )
    return cells, problems


def _slot(run: Run) -> Slot:
    return run.seed, run.settings.get("lr", "")


class _CellBuilder:
    def __init__(self, game: str, levels: Levels, runs: list[Run], longest_in_game: Run) -> None:
        self.game, self.levels, self.runs = game, levels, runs
        self.problems: list[Problem] = []
        whole = [run for run in runs if run.status != "diverged"] or [longest_in_game]
        # Steps compare only between runs that count them the same way.
        self.longest = {run.kept: run for run in sorted(whole, key=lambda run: run.last_step)}
        self.shortfalls = dict(zip(map(id, runs), shortfalls(runs), strict=True))
        self.has_curves = any(run.kept != "last" and len(run.curves["step"]) > 1 for run in runs)

    def build(self, seed_sets: set[frozenset[str]]) -> Cell | None:
        usable = self._usable_runs()
        self._report_missing(seed_sets)
        if not usable:
            return None
        seeds, rates = _largest_full_grid(set(usable))
        for (seed, rate), run in usable.items():
            if seed not in seeds or rate not in rates:
                gap = (
                    "its seed lacks another learning rate"
                    if seed not in seeds
                    else "other seeds lack its rate"
                )
                self._report(run, run.status or "finished", f"left out: {gap}")
            elif run.status == "diverged":
                usable[seed, rate] = self._continued(run)
        return Cell(self.game, self.levels, seeds, rates, [[usable[s, r] for r in rates] for s in seeds])

    def _usable_runs(self) -> dict[Slot, Run]:
        usable: dict[Slot, Run] = {}
        for run in self.runs:
            if fault := self._fault(run):
                self._report(run, *fault)
            elif usable.setdefault(_slot(run), run) is not run:
                raise InputError(
                    f"{usable[_slot(run)].source} and {run.source} have the same settings and seed "
                    f"({run.seed}) on {self.game}, but different scores. Remove one, or name what differs "
                    "with --factor."
                )
        return usable

    def _fault(self, run: Run) -> tuple[str, str] | None:
        steps = run.curves["step"]
        if run.status not in (None, "finished", "diverged"):
            reached = f"it reached step {run.last_step:,.0f}" if run.last_step else "it did not finish"
            return str(run.status), f"left out: {reached}"
        if not len(steps):
            return run.status if run.status == "diverged" else "no score", "left out: it has no evaluation"
        if run.kept == "last" and (self.has_curves or run.status == "diverged"):
            return (
                run.status if run.status == "diverged" else "no curve",
                "left out: only its last score is known",
            )
        if run.status == "diverged":
            return None
        if shortfall := self.shortfalls[id(run)]:
            return "unfinished", f"left out: {shortfall}"
        if run.kept != "last" and run.last_step == 0:
            return "unfinished", "left out: it has no evaluation after step 0"
        return None

    def _continued(self, run: Run) -> Run:
        """A diverged run scores what it scored untrained at each evaluation that it never reached."""
        total, every = (as_number(run.settings.get(key)) for key in ("steps", "eval.every"))
        if total and every and run.kept == "curve":
            planned = np.append(np.arange(every, total, every), total)
        else:
            planned = self.longest.get(run.kept, run).curves["step"]
        later = planned[planned > run.last_step]
        if (
            not len(later) and run.last_step != total
        ):  # the plan is unknown, but one evaluation was surely lost
            later = np.array([run.last_step + 1])
        fill = {"step": later, "score": np.full(len(later), run.curves["score"][0])}
        curves = {k: np.append(v, fill.get(k, np.full(len(later), np.nan))) for k, v in run.curves.items()}
        first = f"step-{run.curves['step'][0]:,.0f}"
        self._report(run, "diverged", f"counts at its {first} score after step {run.last_step:,.0f}")
        return replace(run, curves=curves)

    def _report_missing(self, seed_sets: set[frozenset[str]]) -> None:
        present = {_slot(run) for run in self.runs}
        own = {seed for seed, _ in present}
        # Only a cell with mostly the same seeds shows what was planned for this one.
        expected = own.union(*(seeds for seeds in seed_sets if 2 * len(seeds & own) > len(own)))
        for slot in product(
            sorted(expected, key=level_order), sorted({r for _, r in present}, key=level_order)
        ):
            if slot not in present:
                self.problems.append(
                    Problem(self.game, self.levels, *slot, "missing", "left out: no such run")
                )

    def _report(self, run: Run, status: str, outcome: str) -> None:
        outcome += f" ({run.cause})" if run.cause else ""
        self.problems.append(Problem(self.game, self.levels, *_slot(run), status, outcome, run.source))


def _largest_full_grid(slots: set[Slot]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Seeds and rates with no run missing, since a seed with fewer tries would have a lower `best`."""
    seeds_at = defaultdict(set)
    for seed, rate in slots:
        seeds_at[rate].add(seed)
    rates = sorted(seeds_at, key=lambda rate: (-len(seeds_at[rate]), level_order(rate)))
    grids = [
        (set.intersection(*(seeds_at[r] for r in rates[:k])), rates[:k]) for k in range(len(rates), 0, -1)
    ]
    seeds, rates = max(grids, key=lambda grid: len(grid[0]) * len(grid[1]))
    return tuple(sorted(seeds, key=level_order)), tuple(sorted(rates, key=level_order))
