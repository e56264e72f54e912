"""One number for each seed, and weighted sums of such samples: paired where they share seeds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from analysis.model.runs import Floats
from analysis.stats.intervals import Estimate, envelope, welch


@dataclass(frozen=True, eq=False)
class Sample:
    seeds: tuple[str, ...]
    # [2, seeds]: each seed at the rate that the other seeds prefer, and at the rate that all prefer.
    values: Floats

    @classmethod
    def untuned(cls, seeds: Sequence[str], values: Floats) -> "Sample":
        return cls(tuple(seeds), np.array([values, values]))

    @classmethod
    def tuned(cls, seeds: Sequence[str], scores: Floats) -> "Sample":
        """From `scores[seeds, rates]`. No seed helps to choose its own rate, unless it is alone."""
        total = scores.sum(axis=0)
        others = total - scores if len(scores) > 1 else scores
        cross_fitted = scores[np.arange(len(scores)), others.argmax(axis=1)]
        return cls(tuple(seeds), np.array([cross_fitted, scores[:, total.argmax()]]))

    @property
    def mean(self) -> float:
        return float(self.values[0].mean())

    def leaning(self, upward: bool) -> "Sample":
        """The scores with the choice of rate counted in their favour, or against them."""
        cross_fitted, in_sample = self.values
        # Cross-fitting is unbiased at equal rates, but noisier than its seeds show. Simulation chose the half.
        lowered = cross_fitted - (in_sample - cross_fitted).mean() / 2
        return Sample.untuned(self.seeds, in_sample if upward else lowered)

    def at(self, seeds: tuple[str, ...]) -> Floats:
        if seeds == self.seeds:
            return self.values
        position = {seed: index for index, seed in enumerate(self.seeds)}
        return self.values[:, [position[seed] for seed in seeds]]

    def estimate(self) -> Estimate:
        return combine([(1.0, self)]).estimate


class Combination(NamedTuple):
    estimate: Estimate
    n: int
    paired: bool


def shared_seeds(samples: Sequence[Sample]) -> tuple[str, ...] | None:
    """The seeds to pair on, or None if pairing would lose over half of even the smallest sample."""
    if all(sample.seeds == samples[0].seeds for sample in samples):
        return samples[0].seeds
    common = set(samples[0].seeds).intersection(*(sample.seeds for sample in samples))
    if len(common) < max(2, min(len(sample.seeds) for sample in samples) / 2):
        return None
    return tuple(seed for seed in samples[0].seeds if seed in common)


def combine(terms: Sequence[tuple[float, Sample]], offset: float = 0.0) -> Combination:
    """`offset` plus the weighted sum of the samples' means: within each seed if possible, else by Welch."""
    shared = shared_seeds([sample for _, sample in terms])
    blocks: dict[tuple[str, ...], Floats] = {}
    for weight, sample in terms:
        seeds = shared or sample.seeds
        blocks[seeds] = blocks.get(seeds, 0.0) + weight * sample.at(seeds)
    # Saturated cells cancel only up to rounding, and a t test would take that dust for a finding.
    dust = 1e-12 * max(abs(weight * sample.values[0, 0]) for weight, sample in terms)
    cross_fitted, in_sample = (
        [np.where(abs(b[i]) > dust, b[i], 0.0) for b in blocks.values()] for i in (0, 1)
    )
    estimate = envelope(welch(cross_fitted, offset), welch(in_sample, offset))
    return Combination(estimate, min(map(len, blocks)), shared is not None)


def combine_across_games(terms: Sequence[tuple[float, Sample]], offset: float = 0.0) -> Combination:
    """Over games, noise averages out but the bias of choosing rates adds up. So each bound takes its worst."""
    result = combine(terms, offset)
    net: dict[Sample, float] = defaultdict(float)
    for weight, sample in terms:
        net[sample] += weight
    if all(np.array_equal(*sample.values) for sample in net):
        return result
    estimate = result.estimate
    for sign in (-1, 1):
        leaning = [(weight, sample.leaning(sign * weight > 0)) for sample, weight in net.items()]
        estimate = envelope(estimate, combine(leaning, offset).estimate)
    return result._replace(estimate=estimate)
