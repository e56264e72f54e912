"""Phrases that the sentences, the tables and the figures share."""

import math
from collections.abc import Iterable, Sequence

from analysis.design.names import FULL_AGENT, Change, bare
from analysis.model.errors import count, listing
from analysis.results import Results, scaling
from analysis.results.comparisons import Comparison
from analysis.results.scores import Scored

SCALES = {
    scaling.RANKS: "pooled rank: the share of its game's runs that a run scores above, from 0 to 1",
    scaling.PAPERS_DQN: "a score where random play is 0 and the paper's DQN 1",
    scaling.HUMAN: "a score where random play is 0 and the human 1",
}


def measure_name(cells: Iterable[Scored], measure: str) -> str:
    if measure == "best":
        return "best of " + span(cell.cell.evaluations for cell in cells if measure in cell.samples)
    return {"final": "final score", "auc": "mean score over training"}[measure]


def span(values: Iterable[float]) -> str:
    """`5`, or `3 to 5`. Empty if none is known."""
    known = [value for value in values if not math.isnan(value)]
    return " to ".join(dict.fromkeys(f"{end(known):,.0f}" for end in (min, max) if known))


def joined(items: Sequence[str], most: int = 8) -> str:
    return (
        listing(items, most)
        if len(items) > most or len(items) < 2
        else f"{', '.join(items[:-1])} and {items[-1]}"
    )


def some(items: Sequence[str], most: int = 3) -> str:
    return "; ".join(items[:most]) + f"; and {len(items) - most} more" * (len(items) > most)


def capital(text: str) -> str:
    """Not of a setting, which must stay as it is typed."""
    return text if set(text.partition(" ")[0]) & set("=._") else text[:1].upper() + text[1:]


def overview(results: Results) -> str:
    games = list(dict.fromkeys(game for game, _ in results.design.started))
    several = count(len(games), "MinAtar game" if results.names.is_minatar else "game")
    where = results.names.game(games[0]) if len(games) == 1 else several
    text = f"{count(len(results.design.runs), 'run')}{' started' * results.options.partial} on {where}"
    if results.cells and not results.options.partial:
        seeds = span(len(cell.seeds) for cell in results.cells)
        cells = count(len({results.names.role(cell.levels) for cell in results.cells}), "cell")
        text += f": {cells} of {seeds} seed{'s' * (seeds != '1')}"
        if steps := span(cell.cell.steps for cell in results.cells):
            text += f", {steps} steps a run"
    return text + "; lower is better" * results.options.lower_is_better


def quoted(name: str) -> str:
    """A cell's name, as it stands in a sentence."""
    return f"the {name}" if name == FULL_AGENT else f"“{name}”" if " " in name else name


def sides(results: Results, change: Change) -> tuple[str, str]:
    """What to call the cell that has the part or value, and the one that lacks it."""
    if change.part or results.names.role(change.base) == results.names.layout.full:
        return change.sides
    return results.names.cell(change.having), results.names.cell(change.lacking)


def against(first: str, second: str, word: str = "rather than") -> str:
    """`history=1 rather than 4`."""
    key = first.partition("=")[0]
    return f"{first} {word} {second if ' ' in first + second else second.removeprefix(f'{key}=')}"


def title(results: Results, change: Change) -> str:
    return bare(change.part) if change.part else against(*sides(results, change), "vs")


def subtraction(comparisons: Iterable[Comparison]) -> str:
    ways = {
        "with it minus without" if c.change.part else "the first minus the second": None for c in comparisons
    }
    return capital(", or ".join(ways))


def better_run(comparisons: Iterable[Comparison]) -> str:
    ways = {
        "a run with the part ends better than one without"
        if c.change.part
        else "a run of the first ends better than one of the second": None
        for c in comparisons
    }
    return ", or ".join(ways)


def context(results: Results, change: Change) -> str:
    """Such as `added to DQN`."""
    base = quoted(results.names.cell(change.base))
    return f"{'added to' if change.kind == 'added' else 'taken from'} {base}"


def needs_context(results: Results, change: Change) -> bool:
    """Whether the part was changed in another agent than the full one."""
    return bool(change.part) and results.names.role(change.base) != results.names.layout.full


def by_part(results: Results) -> list[list[Comparison]]:
    """The primary comparisons, with those together that change one part from different bases."""
    groups: dict[object, list[Comparison]] = {}
    for comparison in results.comparisons:
        is_whole = comparison.change.part and not comparison.obstacle
        groups.setdefault(comparison.change.part if is_whole else id(comparison), []).append(comparison)
    return [sorted(group, key=lambda c: results.names.cell_order(c.change.base)) for group in groups.values()]
