"""One cell's scores summed up over games: the mean, the median, the IQM and the performance profile."""

import math
from collections.abc import Iterable
from functools import reduce

import numpy as np
from scipy import special

from analysis.model.runs import Floats
from analysis.stats.intervals import ALPHA, Estimate, envelope, student, t_band, t_interval
from analysis.stats.samples import Combination, Sample, shared_seeds


def _middle_half(n: int) -> Floats:
    """How much of each of n sorted values is left when exactly a quarter goes at each end."""
    return np.diff(np.clip(np.arange(n + 1), n / 4, 3 * n / 4))


def _interquartile_mean(scores: Floats) -> float:
    return float(np.sort(scores, axis=None) @ _middle_half(scores.size)) / (scores.size / 2)


def _iqms_without_each_seed(scores: Floats) -> Floats:
    """From one sorting, so that the time grows with the number of runs and not with its square."""
    order, (games, n) = scores.argsort(axis=None), scores.shape
    ordered = scores.ravel()[order] - np.median(scores)
    sums = np.append(0, ordered.cumsum())
    places = np.sort(order.argsort().reshape(games, n), axis=0)

    def sum_of_lowest(kept: float) -> Floats:
        passed = places - np.arange(games)[:, None] < kept  # which of a seed's runs lie among them
        return np.interp(kept + passed.sum(axis=0), range(len(sums)), sums) - (ordered[places] * passed).sum(
            axis=0
        )

    size = games * (n - 1)
    return (sum_of_lowest(3 * size / 4) - sum_of_lowest(size / 4)) / (size / 2) + np.median(scores)


def mean_across_games(scores: Floats) -> Estimate:
    """Of `scores[games, seeds]`: t on each seed's average."""
    return t_interval(scores.mean(axis=0))


def iqm_across_games(scores: Floats) -> Estimate:
    """Of `scores[games, seeds]`: the interquartile mean of all runs, by leave-one-seed-out jackknife.

    The jackknife is too sure when the trimming cuts through a noisy game. So the error is at least that of
    the middle games' means, where a game that counts for a share f has the noise of f × n seeds.
    """
    value, (games, n) = _interquartile_mean(scores), scores.shape
    if n < 2:
        return Estimate(value)
    without = _iqms_without_each_seed(scores)
    middle = np.sqrt(_middle_half(games)) @ scores[scores.mean(axis=1).argsort()] / (games / 2)
    return student(value, math.sqrt(max((n - 1) * without.var(), middle.var(ddof=1) / n)), n - 1)


def median_across_games(scores: Floats) -> Estimate:
    """Of `scores[games, seeds]`: the median of the games' means, between the medians of their t bounds.

    When several games are level with the median, the luckiest of them can set it. The games' bounds are then
    widened until enough of them would hold together.
    """
    mean, low, high = t_band(scores)
    value = float(np.median(mean))
    if scores.shape[1] < 2:
        return Estimate(value)
    above, below = int((low > np.median(high)).sum()), int((high < np.median(low)).sum())
    contenders = len(scores) - above - below

    def tail(beyond: int) -> float:
        misses = max(1, len(scores) // 2 + 1 - beyond)  # how many bounds must miss for the median's to miss
        return min(ALPHA / 2, float(special.betaincinv(misses, max(1, contenders - misses + 1), ALPHA / 2)))

    low, high = t_band(scores, tail(above))[1], t_band(scores, tail(below))[2]
    return Estimate(value, float(np.median(low)), float(np.median(high)))


AGGREGATES = {"mean": mean_across_games, "median": median_across_games, "iqm": iqm_across_games}


def aggregated(games: list[Sample], names: Iterable[str] = AGGREGATES) -> dict[str, Combination]:
    """Each interval also holds those with the bias of tuning allowed for, upward and downward."""
    # Games with seeds of their own are independent, so any pairing of them is valid.
    shared, fewest = shared_seeds(games), min(len(sample.seeds) for sample in games)
    is_tuned = any(not np.array_equal(*game.values) for game in games)
    leanings = ([game.leaning(upward) for game in games] for upward in (False, True) if is_tuned)
    versions = [np.array([s.at(shared or s.seeds[:fewest])[0] for s in own]) for own in (games, *leanings)]
    return {
        name: Combination(
            reduce(envelope, map(AGGREGATES[name], versions)), versions[0].shape[1], bool(shared)
        )
        for name in names
    }


def performance_profile(games: list[Sample], thresholds: Floats) -> tuple[Floats, Floats, Floats]:
    """The share of runs above each threshold, with each game counting alike, and its 95% band.

    The band is Wilson's for that many runs. Games that differ only make it wider than it need be.
    """
    share = np.mean([(game.values[0] > thresholds[:, None]).mean(axis=1) for game in games], axis=0)
    runs = len(games) ** 2 / sum(1 / len(game.seeds) for game in games)
    pull = float(special.ndtri(1 - ALPHA / 2)) ** 2 / runs
    centre, half = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return share, (centre - half) / (1 + pull), (centre + half) / (1 + pull)
