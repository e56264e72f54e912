"""Simulations on normal seeds, of the cases that the real seeds lack: many games, level games, equal rates.

`python -m benchmarks.analysis_coverage` runs the same ones with more trials.
"""

import numpy as np
from scipy import integrate, optimize, stats

from analysis.stats.aggregates import AGGREGATES, aggregated
from analysis.stats.samples import Sample, combine
from analysis.stats.scales import Scale, across_games
from tests.analysis.stats.real_seeds import summary, t_width_of_spread

RATE_PROFILES = {"equal rates": (0, 0, 0), "close rates": (0, -0.5, -1), "one clear rate": (0, -3, -6)}
GAMES = {  # their means, and their SDs between seeds, repeated as needed
    "five spread games": ((0, 1, 2, 4, 9), (1, 0.5, 2)),
    "five level games": ((0, 0, 0, 0, 0), (1, 0.5, 2)),
    "two games": ((0, 5), (1, 0.5)),
    "three games, the top one noisy": ((0, 20, 50), (0.1, 0.1, 3)),
    "15 games, 8 at a floor": ((*[0] * 8, *range(20, 90, 10)), (1, 0.5, 2)),
}


def _summary(n, estimates, truth):
    return summary([(estimates, truth, t_width_of_spread(estimates, n))])


def _names(n, first=0):
    return [str(seed) for seed in range(first, first + n)]


def cell_mean(n, trials):
    draws = np.random.default_rng(1).normal(3, 2, (trials, n))
    return _summary(n, [Sample.untuned(_names(n), row).estimate() for row in draws], 3)


def best_of_many(n, trials):
    """`best` estimates the expected maximum, here of 120 evaluations around a normal seed's level."""
    random = np.random.default_rng(2)
    truth = integrate.quad(lambda x: x * 120 * stats.norm.pdf(x) * stats.norm.cdf(x) ** 119, -9, 9)[0]
    draws = random.normal(size=(trials, n)) + random.normal(size=(trials, n, 120)).max(axis=2)
    return _summary(n, [Sample.untuned(_names(n), row).estimate() for row in draws], truth)


def tuned_mean(n, trials, profile):
    """The truth is the mean at the truly best rate."""
    draws = np.random.default_rng(3).normal(RATE_PROFILES[profile], 1, (trials, n, 3))
    return _summary(n, [Sample.tuned(_names(n), scores).estimate() for scores in draws], 0)


def tuned_effect(n, trials, profile):
    draws = np.random.default_rng(4).normal(RATE_PROFILES[profile], 1, (trials, 2, n, 3))
    pairs = (
        [(1, Sample.tuned(_names(n), 2 * on + 5)), (-1, Sample.tuned(_names(n), off))] for on, off in draws
    )
    return _summary(n, [combine(terms).estimate for terms in pairs], 5)


def tuned_effect_across_games(n, trials, games):
    """The hard case: the choice of rate flatters one side in every game, and costs the other."""
    random = np.random.default_rng(9)

    def game():
        pair = [
            Sample.tuned(_names(n), random.normal(RATE_PROFILES[p], 1, (n, 3)))
            for p in ("equal rates", "close rates")
        ]
        return Scale(pair), ((1, pair[0]), (-1, pair[1]))

    return _summary(n, [across_games([game() for _ in range(games)]).estimate for _ in range(trials)], 0)


def tuned_aggregates(n, trials, games):
    """Spread games, each with three equal rates: the case where choosing among them is all noise."""
    means, sds = np.arange(games, dtype=float), np.ones(games)
    truths = {"mean": means.mean(), "median": np.median(means), "iqm": _true_iqm(means, sds)}
    draws = np.random.default_rng(10).normal(means[:, None, None], 1, (trials, games, n, 3))
    results = [aggregated([Sample.tuned(_names(n), scores) for scores in draw]) for draw in draws]
    return {name: _summary(n, [r[name].estimate for r in results], truth) for name, truth in truths.items()}


def unpaired_effect(n, trials):
    draws = np.random.default_rng(5).normal(size=(trials, 2, n))
    pairs = (
        [(1, Sample.untuned(_names(n), 2 * on + 5)), (-1, Sample.untuned(_names(n, n), off))]
        for on, off in draws
    )
    return _summary(n, [combine(terms).estimate for terms in pairs], 5)


def aggregate(n, trials, games, name):
    means = np.array(GAMES[games][0], float)
    sds = np.resize(GAMES[games][1], len(means))
    truth = {"mean": means.mean(), "median": np.median(means), "iqm": _true_iqm(means, sds)}[name]
    draws = np.random.default_rng(6).normal(means[:, None], sds[:, None], (trials, len(means), n))
    return _summary(n, [AGGREGATES[name](scores) for scores in draws], truth)


def _true_iqm(means, sds):
    cuts = [
        optimize.brentq(lambda x, q=q: stats.norm.cdf(x, means, sds).mean() - q, -99, 199)
        for q in (0.25, 0.75)
    ]
    low, high = ((cut - means) / sds for cut in cuts)
    mass, density = stats.norm.cdf(high) - stats.norm.cdf(low), stats.norm.pdf(high) - stats.norm.pdf(low)
    return 2 * (means * mass - sds * density).mean()
