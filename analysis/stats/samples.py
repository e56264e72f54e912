"""One number for each seed, and weighted sums of such samples: paired where they share seeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from analysis.model.runs import Floats
from analysis.stats.intervals import Estimate, envelope, skewed_interval, welch

# Cross-fitting is unbiased between equal candidates, but noisier than its seeds show. So a bound across games
# goes beyond it by this share of the in-sample optimism. Simulation chose the half.
CAUTION = 0.5


@dataclass(frozen=True, eq=False)
class Sample:
    seeds: tuple[str, ...]
    # [2, seeds]: each seed at the candidate that the other seeds prefer, and at the one that all prefer.
    values: Floats

    @classmethod
    def untuned(cls, seeds: Sequence[str], values: Floats) -> Sample:
        return cls(tuple(seeds), np.array([values, values]))

    @classmethod
    def tuned(cls, seeds: Sequence[str], scores: Floats, sign: int = 1) -> Sample:
        """From `scores[seeds, candidates]`. No seed helps to choose its own candidate, unless it is alone."""
        total = scores.sum(axis=0)
        others = total - scores if len(scores) > 1 else scores
        cross_fitted = scores[np.arange(len(scores)), (sign * others).argmax(axis=1)]
        return cls(tuple(seeds), np.array([cross_fitted, scores[:, (sign * total).argmax()]]))

    @property
    def mean(self) -> float:
        return float(self.values[0].mean())

    def leaning(self, upward: bool) -> Sample:
        """The highest or the lowest scores that the bias of tuning makes plausible."""
        cross_fitted, in_sample = self.values
        optimism = (in_sample - cross_fitted).mean()
        flattering = (optimism > 0) == upward
        return Sample.untuned(self.seeds, in_sample if flattering else cross_fitted - CAUTION * optimism)

    def at(self, seeds: tuple[str, ...]) -> Floats:
        if seeds == self.seeds:
            return self.values
        position = {seed: index for index, seed in enumerate(self.seeds)}
        return self.values[:, [position[seed] for seed in seeds]]

    def estimate(self) -> Estimate:
        return envelope(*map(skewed_interval, self.values))


class Combination(NamedTuple):
    estimate: Estimate
    n: int
    paired: bool


Terms = Sequence[tuple[float, Sample]]


def shared_seeds(samples: Sequence[Sample]) -> tuple[str, ...] | None:
    """The seeds to pair on, or None if pairing would lose over half of even the smallest sample."""
    if all(sample.seeds == samples[0].seeds for sample in samples):
        return samples[0].seeds
    common = set(samples[0].seeds).intersection(*(sample.seeds for sample in samples))
    if len(common) < max(2, min(len(sample.seeds) for sample in samples) / 2):
        return None
    return tuple(seed for seed in samples[0].seeds if seed in common)


def combine(terms: Terms) -> Combination:
    """The weighted sum of the samples' means: within each seed if possible, else by Welch."""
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
    estimate = welch(cross_fitted)
    if not all(map(np.array_equal, cross_fitted, in_sample, strict=True)):
        estimate = envelope(estimate, welch(in_sample))
    return Combination(estimate, min(map(len, blocks)), shared is not None)
