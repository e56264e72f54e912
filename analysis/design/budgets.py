"""Of runs that differ only in `steps`, the longest complete set is the study. The shorter ones are pilots."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from analysis.design.factors import Levels, Roles
from analysis.design.grid import Group, Problem, build_groups, levels_order, problem
from analysis.model.errors import InputError, count, listing
from analysis.model.options import MAX_CELLS_PER_GAME
from analysis.model.runs import Run

_ENOUGH_SEEDS = 5  # a longer set with this many is no trial, however many the pilot had


class Sorted(NamedTuple):
    groups: dict[tuple[str, Levels], Group]
    problems: list[Problem]
    notes: list[str]


def sort_runs(runs: list[Run], roles: Roles, same_seeds: bool = True, longest: bool = False) -> Sorted:
    """`longest` takes each cell's longest runs even if they are not complete."""
    games: dict[str, dict[float, dict[Levels, list[Run]]]] = defaultdict(lambda: defaultdict(dict))
    for run in runs:
        games[run.game][roles.budget(run)].setdefault(roles.levels(run), []).append(run)
    chosen, problems = {}, []
    left_out: dict[tuple[str, float], int] = defaultdict(int)
    for game, budgets in sorted(games.items()):
        cells = sorted({levels for own in budgets.values() for levels in own}, key=levels_order)
        if len(cells) > MAX_CELLS_PER_GAME:
            raise InputError(
                f"{game} has {len(cells):,} combinations of {listing(roles.factors)}, over the limit of "
                f"{MAX_CELLS_PER_GAME}. Choose some with --where, or drop what is no factor with --ignore."
            )
        options: dict[Levels, dict[float, Group]] = {levels: {} for levels in cells}
        for steps in sorted(budgets):
            for levels, group in build_groups(budgets[steps], roles, same_seeds).items():
                options[levels][steps] = group
        complete = {levels: set(own) if longest else _complete(own) for levels, own in options.items()}
        ours = [complete[c] for c in cells if not next(iter(options[c].values())).runs[0].named_by]
        common = set.intersection(*ours) if ours and not longest else set()
        for levels, own in options.items():
            best = max(common & complete[levels] or complete[levels])
            chosen[game, levels] = own.pop(best)
            problems += chosen[game, levels].problems
            for steps, group in own.items():
                status = "pilot" if steps < best else "incomplete set"
                outcome = f"left out: it has {steps:,.0f} steps, and the study {best:,.0f}"
                problems += [problem(run, roles, status, outcome) for run in group.runs]
                left_out[status, steps] += len(group.runs)
    return Sorted(chosen, problems, [_note(*key, number) for key, number in sorted(left_out.items())])


def _complete(budgets: Mapping[float, Group]) -> set[float]:
    """Those of a cell's budgets with all its seeds, or with a fair share of them and nothing under way."""
    seeds = {steps: len(group.cell.seeds) if group.cell else 0 for steps, group in budgets.items()}
    most = max(seeds.values())
    return {
        steps
        for steps, group in budgets.items()
        if seeds[steps] == most
        or (
            seeds[steps] >= max(2, min(_ENOUGH_SEEDS, most / 2))
            and not any(p.status in ("running", "unfinished") for p in group.problems)
        )
    }


def _note(status: str, steps: float, number: int) -> str:
    why = "as pilots" if status == "pilot" else "until every cell has as many"
    return (
        f"Left out {why}: {count(number, 'run')} of {steps:,.0f} steps. "
        f"--where steps={steps:.0f} shows them, and --factor steps compares the lengths."
    )
