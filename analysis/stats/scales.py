"""Effects across games: each game is put on a common scale, and the games are averaged."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from analysis.model.runs import Floats
from analysis.stats.intervals import Estimate, envelope, student
from analysis.stats.samples import CAUTION, Combination, Sample, Terms

_HIDDEN = 0.5  # in squared steps of one rank. Simulation on real seeds chose it


class ScaledMean(NamedTuple):
    """The first axis of each array is that of `Sample.values`."""

    value: Floats
    errors: Floats  # [2, the game's seeds]: each seed's part in the error. Their squares sum to the variance
    hidden_variance: float = 0.0  # what the seeds cannot show


class Scale:
    """One game's scale, from fixed constants: `zero` becomes 0, and a step of `unit` becomes 1."""

    def __init__(self, cells: Sequence[Sample], zero: float = 0.0, unit: float = 1.0) -> None:
        self.seeds = {seed: i for i, seed in enumerate(dict.fromkeys(s for c in cells for s in c.seeds))}
        self._zero, self._unit = zero, unit
        self._means: dict[Sample, ScaledMean] = {}

    def scaled(self, sample: Sample) -> Sample:
        return Sample(sample.seeds, (sample.values - self._zero) / self._unit)

    def mean(self, sample: Sample) -> ScaledMean:
        if sample not in self._means:
            self._means[sample] = self._mean(sample)
        return self._means[sample]

    def _mean(self, sample: Sample) -> ScaledMean:
        values = self.scaled(sample).values
        mean, errors = values.mean(axis=1), np.zeros((2, len(self.seeds)))
        errors[:, [self.seeds[s] for s in sample.seeds]] = (values - mean[:, None]) / _root(len(sample.seeds))
        return ScaledMean(mean, errors)


class PooledRanks(Scale):
    """A score becomes the share of the game's runs below it, with ties halved and each cell counting alike.

    The means are the unweighted relative effects of Brunner et al. 2017. With two cells, their difference is
    the probability that a run of one beats a run of the other, minus a half.
    """

    def __init__(self, cells: Sequence[Sample]) -> None:
        super().__init__(cells, unit=max(float(abs(cell.values).max()) for cell in cells) or 1.0)
        self._sizes = np.array([len(cell.seeds) for cell in cells])
        self._cell = np.repeat(np.arange(len(cells)), self._sizes)
        self._seed = np.array([self.seeds[seed] for cell in cells for seed in cell.seeds])
        self._pool = np.concatenate([self._rounded(cell)[0] for cell in cells])
        order = self._pool.argsort()
        self._sorted = self._pool[order]
        self._below = np.append(0, np.cumsum(1 / (len(cells) * self._sizes[self._cell[order]])))

    def scaled(self, sample: Sample) -> Sample:
        below, through = (self._sorted.searchsorted(self._rounded(sample), s) for s in ("left", "right"))
        return Sample(sample.seeds, (self._below[below] + self._below[through]) / 2)

    def _rounded(self, sample: Sample) -> Floats:
        """Rounding error must not rank two scores that are the same."""
        return np.round(sample.values / self._unit, 12)

    def _mean(self, sample: Sample) -> ScaledMean:
        mean, errors, _ = super()._mean(sample)
        cells, n = len(self._sizes), len(sample.seeds)
        # The scale is itself made of runs: each one that is lucky pushes this cell's ranks down.
        for row, own in zip(errors, np.sort(self._rounded(sample)), strict=True):
            beaten = (own.searchsorted(self._pool, "left") + own.searchsorted(self._pool, "right")) / (2 * n)
            beaten -= (np.bincount(self._cell, beaten) / self._sizes)[self._cell]
            row -= np.bincount(self._seed, beaten / (cells * _root(self._sizes)[self._cell]), len(row))
        # Cells that do not overlap in n seeds show no spread in rank, though about one run in n might cross.
        return ScaledMean(mean, errors, _HIDDEN / (cells * n) ** 2)


def _root(n: int | np.ndarray) -> np.ndarray:
    return np.sqrt(n * np.maximum(n - 1, 1))


def across_games(games: Sequence[tuple[Scale, Terms]]) -> Combination:
    """The mean over games of a weighted sum of cells. A seed's errors add up wherever that seed ran.

    Over games, noise averages out but the bias of tuning adds up. So the interval also holds those with every
    cell leaning the same way.
    """
    place: dict[str, int] = defaultdict(lambda: len(place))
    places = [[place[seed] for seed in scale.seeds] for scale, _ in games]
    # Four versions: cross-fitted, in-sample, leaning up and leaning down.
    values, errors, hidden = np.zeros(4), np.zeros((4, len(place))), 0.0
    for (scale, terms), at in zip(games, places, strict=True):
        means = [scale.mean(sample) for _, sample in terms]
        weights = np.array([weight for weight, _ in terms]) / len(games)
        cross_fitted, in_sample = weights * np.array([mean.value for mean in means]).T
        optimism = in_sample - cross_fitted
        chosen = np.array([np.zeros_like(optimism), np.ones_like(optimism), optimism > 0, optimism < 0])
        values += cross_fitted.sum() + chosen @ optimism
        values[2:] -= CAUTION * (1 - chosen[2:]) @ optimism
        parts = np.array([mean.errors for mean in means])
        errors[:, at] += (weights * (1 - chosen)) @ parts[:, 0] + (weights * chosen) @ parts[:, 1]
        hidden += float(weights**2 @ [mean.hidden_variance for mean in means])
    seed_sets = {sample.seeds for _, terms in games for _, sample in terms}
    n = min(map(len, seed_sets))
    values, variances = np.round(values, 14), np.round((errors**2).sum(axis=1), 28)
    estimates = (
        _estimate(float(v), float(seen), hidden, n) for v, seen in zip(values, variances, strict=True)
    )
    return Combination(
        reduce(envelope, estimates), n, len(place) < sum(map(len, seed_sets)) or len(place) == n
    )


def _estimate(value: float, seen: float, hidden: float, n: int) -> Estimate:
    if n < 2:
        return Estimate(value)
    # The hidden part is known, which is worth degrees of freedom where it is most of the variance. Satterthwaite's
    # formula would grant more, but then a spread that is small by chance makes false findings.
    df = (n - 1) * (2.0 if hidden > 2 * seen else max(1.0, hidden / (seen or 1)))
    return student(value, math.sqrt(seen + hidden), df)


def probability_of_improvement(games: Sequence[tuple[Sample, Sample]]) -> Estimate:
    """That a run of the first cell scores above a run of the second, on average over games."""
    value, low, high, *_ = across_games([(PooledRanks((a, b)), ((1, a), (-1, b))) for a, b in games]).estimate
    return Estimate(*np.clip(0.5 + np.array([value, low, high]), 0, 1).tolist())
