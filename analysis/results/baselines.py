"""Random and human scores, and results on the human scale."""

from collections import defaultdict
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from analysis.design.cells import Levels
from analysis.model import paper
from analysis.model.errors import InputError, listing
from analysis.model.options import Options
from analysis.readers.sheet import Sheet
from analysis.results.scores import Baseline, Scored
from analysis.stats import intervals
from analysis.stats.samples import Combination, Sample, shared_seeds

PAPER_SOURCE = f"{paper.CITATION}, Extended Data Table 2"
AGGREGATES = {
    "mean": intervals.mean_across_games,
    "median": intervals.median_across_games,
    "iqm": intervals.iqm_across_games,
}


def find_baselines(cells: list[Scored], options: Options, notes: list[str]) -> dict[str, Baseline]:
    """The user's file comes before the paper."""
    given = _read_baselines(Path(options.baselines), options) if options.baselines else {}
    found = {}
    for cell in cells:
        atari = paper.game_of(cell.settings)
        random, human = (paper.printed(2, atari, column) for column in ("random", "human"))
        if own := given.get(cell.game.lower()) or given.get(atari or ""):
            found[cell.game] = own
        elif random is not None and human is not None:
            found[cell.game] = Baseline(random, human, PAPER_SOURCE)
    games = list(dict.fromkeys(cell.game for cell in cells))
    if options.baselines and all(baseline.source == PAPER_SOURCE for baseline in found.values()):
        raise InputError(f"{options.baselines} names none of the games. They are {listing(games)}.")
    if found and (lacking := [game for game in games if game not in found or np.isnan(found[game].human)]):
        notes.append(
            f"Not on the human scale, for lack of a human score: {listing(lacking)}. See --baselines."
        )
    return found


def _read_baselines(path: Path, options: Options) -> dict[str, Baseline]:
    names = ("game", "random", "human")
    sheet = Sheet(path, names, options.decimal)
    game, random, human = (sheet.require(name, "Baselines need game, random and human.") for name in names)
    baselines: dict[str, Baseline] = {}
    for row, (name, low, high) in enumerate(
        zip(sheet.texts(game), sheet.numbers(random), sheet.numbers(human), strict=True)
    ):
        if np.isnan(low):
            raise sheet.error(row, random, "is blank. Give the score of random play")
        if high == low:
            raise sheet.error(row, human, "equals the random score, which leaves no scale. Correct it")
        baseline = Baseline(float(low), float(high), path.name)
        if not np.allclose(baselines.setdefault(name.lower(), baseline)[:2], (low, high), equal_nan=True):
            raise sheet.error(row, game, "is listed twice with different scores. Delete one")
    return baselines


def human_normalised(cell: Scored, baseline: Baseline) -> dict[str, Sample]:
    """In percent: random play is 0 and the human 100."""
    return {
        measure: Sample(
            sample.seeds, 100 * (sample.values - baseline.random) / (baseline.human - baseline.random)
        )
        for measure, sample in cell.samples.items()
        if not np.isnan(baseline.human)
    }


def aggregate_rows(
    cells: list[Scored], baselines: dict[str, Baseline]
) -> list[tuple[Levels, dict[str, Any]]]:
    """The mean, median and IQM across games, for each combination of factors that has two games or more."""
    by_levels: dict[tuple[Levels, str], list[Sample]] = defaultdict(list)
    for cell in cells:
        if cell.game in baselines:
            for measure, sample in human_normalised(cell, baselines[cell.game]).items():
                by_levels[cell.levels, measure].append(sample)
    rows = []
    for (levels, measure), samples in by_levels.items():
        if len(samples) < 2:
            continue
        for name, (estimate, n, _) in aggregated(samples).items():
            row = {"measure": measure, "aggregate": name, "games": len(samples), "n": n}
            rows.append(
                (levels, row | {"estimate": estimate.value, "ci_low": estimate.low, "ci_high": estimate.high})
            )
    return rows


def aggregated(games: list[Sample]) -> dict[str, Combination]:
    """Each interval also holds those with the choice of rates counted for and against every game."""
    # Games with seeds of their own are independent, so any pairing of them is valid.
    shared, fewest = shared_seeds(games), min(len(sample.seeds) for sample in games)
    versions = [
        np.array([sample.at(shared or sample.seeds[:fewest])[0] for sample in samples])
        for samples in (games, *([game.leaning(upward) for game in games] for upward in (False, True)))
    ]
    return {
        name: Combination(
            reduce(intervals.envelope, map(aggregate, versions)), versions[0].shape[1], bool(shared)
        )
        for name, aggregate in AGGREGATES.items()
    }
