"""Every interval, test and power figure. Arrays in, numbers out; the unit is always the seed."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from analysis.model.runs import Floats

ALPHA = 0.05
POWER = 0.8
_MOST_SEEDS = 10_000


class Estimate(NamedTuple):
    value: float
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan  # two-sided, against zero
    se: float = math.nan
    df: float = math.nan


def _student(value: float, se: float, df: float) -> Estimate:
    half = float(special.stdtrit(df, 1 - ALPHA / 2)) * se
    p = 2 * float(special.stdtr(df, -abs(value) / se)) if se else float(value == 0)
    return Estimate(value, value - half, value + half, p, se, df)


def welch(groups: Sequence[Floats], offset: float = 0.0) -> Estimate:
    """`offset` plus the sum of independent groups' means. With one group this is Student's t."""
    means = [float(group.sum()) / len(group) for group in groups]
    value = offset + sum(means)
    if min(map(len, groups)) < 2:
        return Estimate(value)
    dfs = [len(group) - 1 for group in groups]
    shares = [
        float(((g - m) ** 2).sum()) / (df * (df + 1)) for g, m, df in zip(groups, means, dfs, strict=True)
    ]
    variance = sum(shares)
    if variance == 0:
        return _student(value, 0.0, sum(dfs))
    df = 1 / sum((share / variance) ** 2 / df for share, df in zip(shares, dfs, strict=True))
    return _student(value, math.sqrt(variance), df)


def t_interval(values: ArrayLike) -> Estimate:
    """The mean of one number for each seed. One seed gets no interval."""
    return welch([np.asarray(values, float)])


def t_band(values: Floats, tail: float = ALPHA / 2) -> tuple[Floats, Floats, Floats]:
    """Mean, low and high for each row of `values[rows, seeds]`."""
    mean, n = values.mean(axis=1), values.shape[1]
    half = special.stdtrit(n - 1, 1 - tail) * values.std(axis=1, ddof=1) / math.sqrt(n) if n > 1 else np.nan
    return mean, mean - half, mean + half


def envelope(main: Estimate, other: Estimate) -> Estimate:
    """The smallest interval that holds both, with the p-value that agrees with it."""
    if math.isnan(main.low):
        return main
    p = max(main.p, other.p) if main.value * other.value > 0 else 1.0
    return Estimate(
        main.value, min(main.low, other.low), max(main.high, other.high), p, max(main.se, other.se), main.df
    )


def _middle_half(n: int) -> Floats:
    """How much of each of n sorted values is left when exactly a quarter goes at each end."""
    return np.diff(np.clip(np.arange(n + 1), n / 4, 3 * n / 4))


def _interquartile_mean(scores: Floats) -> float:
    return float(np.sort(scores, axis=None) @ _middle_half(scores.size)) / (scores.size / 2)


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
    without = np.array([_interquartile_mean(np.delete(scores, seed, axis=1)) for seed in range(n)])
    middle = np.sqrt(_middle_half(games)) @ scores[scores.mean(axis=1).argsort()] / (games / 2)
    return _student(value, math.sqrt(max((n - 1) * without.var(), middle.var(ddof=1) / n)), n - 1)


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


def holm(p_values: ArrayLike) -> Floats:
    """Holm's step-down adjustment. NaN is no test and stays NaN."""
    p = np.array(p_values, float)
    order = np.argsort(p)[: np.isfinite(p).sum()]
    p[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)))
    return p


@cache
def _detectable_in_standard_errors(df: float) -> float:
    return float(special.nctdtrinc(df, 1 - POWER, special.stdtrit(df, 1 - ALPHA / 2)))


def smallest_detectable(estimate: Estimate) -> float:
    """The true effect that one uncorrected test with this spread would find 80% of the time."""
    if not estimate.se > 0:
        return math.nan
    return estimate.se * _detectable_in_standard_errors(round(estimate.df, 1))


def seeds_needed(effect: float, sd: float) -> float:
    """Seeds for 80% power against `effect`, given the contrast's SD between seeds. NaN beyond 10,000."""
    if not (sd > 0 and abs(effect) > 0):
        return math.nan
    normal = (float(special.ndtri(1 - ALPHA / 2) + special.ndtri(POWER)) * sd / effect) ** 2
    # The normal approximation is a little too low, so the search is a few steps long.
    for n in range(max(2, int(min(normal, _MOST_SEEDS + 1))), _MOST_SEEDS + 1):
        if _detectable_in_standard_errors(n - 1) * sd / math.sqrt(n) <= abs(effect):
            return n
    return math.nan
