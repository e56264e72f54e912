"""Intervals and tests. Arrays in, numbers out; the unit is always the seed."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from analysis.model.runs import Floats

ALPHA = 0.05


class Estimate(NamedTuple):
    value: float
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan  # two-sided, against zero
    se: float = math.nan
    df: float = math.nan


def student(value: float, se: float, df: float) -> Estimate:
    half = float(special.stdtrit(df, 1 - ALPHA / 2)) * se
    p = 2 * float(special.stdtr(df, -abs(value) / se)) if se else float(value == 0)
    return Estimate(value, value - half, value + half, p, se, df)


def welch(groups: Sequence[Floats]) -> Estimate:
    """The sum of independent groups' means. With one group this is Student's t."""
    means = [float(group.sum()) / len(group) for group in groups]
    value = sum(means)
    if min(map(len, groups)) < 2:
        return Estimate(value)
    dfs = [len(group) - 1 for group in groups]
    shares = [
        float(((g - m) ** 2).sum()) / (df * (df + 1)) for g, m, df in zip(groups, means, dfs, strict=True)
    ]
    variance = sum(shares)
    if variance == 0:
        return student(value, 0.0, sum(dfs))
    df = 1 / sum((share / variance) ** 2 / df for share, df in zip(shares, dfs, strict=True))
    return student(value, math.sqrt(variance), df)


def t_interval(values: ArrayLike) -> Estimate:
    """The mean of one number for each seed. One seed gets no interval."""
    return welch([np.asarray(values, float)])


def skewed_interval(values: Floats) -> Estimate:
    """Student's t, widened on the side of the longer tail by the first term of its Edgeworth expansion."""
    plain, n = t_interval(values), len(values)
    if n < 3 or not plain.se > 1e-12 * abs(plain.value):
        return plain
    skewness = (
        float((((values - plain.value) / values.std()) ** 3).mean()) * n / (n - 1)
    )  # few seeds understate it
    t = (plain.high - plain.value) / plain.se
    shift = plain.se * skewness * (2 * t**2 + 1) / (6 * math.sqrt(n))
    return plain._replace(low=plain.low + min(shift, 0), high=plain.high + max(shift, 0))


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


def holm(p_values: ArrayLike) -> Floats:
    """Holm's step-down adjustment. NaN is no test and stays NaN."""
    p = np.array(p_values, float)
    order = np.argsort(p)[: np.isfinite(p).sum()]
    p[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)))
    return p


def equivalence_p(estimate: Estimate, margin: float) -> float:
    """Two one-sided tests, against the effect being `margin` or more in either direction."""
    if math.isnan(estimate.low):
        return math.nan
    # From the bounds and not the value, so that whatever widened the interval counts here too.
    half = float(special.stdtrit(estimate.df, 1 - ALPHA / 2)) * estimate.se
    room = margin - max(estimate.high, -estimate.low) + half
    return float(special.stdtr(estimate.df, -room / estimate.se)) if estimate.se else float(room <= 0)
