"""Seeded simulations of every default interval. Each returns the share of trials that came out right.

`python -m benchmarks.analysis_coverage` runs the same ones with more trials.
"""

from itertools import product
from types import SimpleNamespace

import numpy as np
from scipy import integrate, optimize, stats

from analysis.design.contrasts import Design
from analysis.results.baselines import aggregated
from analysis.results.effects import effect_rows
from analysis.stats import intervals
from analysis.stats.samples import Sample, combine, combine_across_games

CELLS = list(product(("on", "off"), repeat=2))
RATE_PROFILES = {"equal rates": (0, 0, 0), "close rates": (0, -0.5, -1), "one clear rate": (0, -3, -6)}
GAMES = {  # their means, and their SDs between seeds, repeated as needed
    "five spread games": ((0, 1, 2, 4, 9), (1, 0.5, 2)),
    "five level games": ((0, 0, 0, 0, 0), (1, 0.5, 2)),
    "two games": ((0, 5), (1, 0.5)),
    "three games, the top one noisy": ((0, 20, 50), (0.1, 0.1, 3)),
    "15 games, 8 at a floor": ((*[0] * 8, *range(20, 90, 10)), (1, 0.5, 2)),
}


def _covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


def _names(n, first=0):
    return [str(seed) for seed in range(first, first + n)]


def cell_mean(n, trials):
    draws = np.random.default_rng(1).normal(3, 2, (trials, n))
    return np.mean([_covers(Sample.untuned(_names(n), row).estimate(), 3) for row in draws])


def best_of_many(n, trials):
    """`best` estimates the expected maximum, here of 120 evaluations around a normal seed's level."""
    random = np.random.default_rng(2)
    truth = integrate.quad(lambda x: x * 120 * stats.norm.pdf(x) * stats.norm.cdf(x) ** 119, -9, 9)[0]
    draws = random.normal(size=(trials, n)) + random.normal(size=(trials, n, 120)).max(axis=2)
    return np.mean([_covers(Sample.untuned(_names(n), row).estimate(), truth) for row in draws])


def tuned_mean(n, trials, profile):
    """The truth is the mean at the truly best rate."""
    draws = np.random.default_rng(3).normal(RATE_PROFILES[profile], 1, (trials, n, 3))
    return np.mean([_covers(Sample.tuned(_names(n), scores).estimate(), 0) for scores in draws])


def tuned_effect(n, trials, profile):
    draws = np.random.default_rng(4).normal(RATE_PROFILES[profile], 1, (trials, 2, n, 3))
    pairs = (
        [(1, Sample.tuned(_names(n), 2 * on + 5)), (-1, Sample.tuned(_names(n), off))] for on, off in draws
    )
    return np.mean([_covers(combine(terms).estimate, 5) for terms in pairs])


def tuned_effect_across_games(n, trials, games):
    """The hard case: the choice of rate flatters one side in every game, and costs the other."""
    random = np.random.default_rng(9)

    def terms():
        sides = product(range(games), ((1, "equal rates"), (-1, "close rates")))
        return [
            (w, Sample.tuned(_names(n), random.normal(RATE_PROFILES[p], 1, (n, 3)))) for _, (w, p) in sides
        ]

    return np.mean([_covers(combine_across_games(terms()).estimate, 0) for _ in range(trials)])


def tuned_aggregates(n, trials, games):
    """Spread games, each with three equal rates: the case where choosing among them is all noise."""
    means, sds = np.arange(games, dtype=float), np.ones(games)
    truths = {"mean": means.mean(), "median": np.median(means), "iqm": _true_iqm(means, sds)}
    draws = np.random.default_rng(10).normal(means[:, None, None], 1, (trials, games, n, 3))
    results = [aggregated([Sample.tuned(_names(n), scores) for scores in draw]) for draw in draws]
    return {
        name: np.mean([_covers(r[name].estimate, truth) for r in results]) for name, truth in truths.items()
    }


def unpaired_effect(n, trials):
    draws = np.random.default_rng(5).normal(size=(trials, 2, n))
    pairs = (
        [(1, Sample.untuned(_names(n), 2 * on + 5)), (-1, Sample.untuned(_names(n, n), off))]
        for on, off in draws
    )
    return np.mean([_covers(combine(terms).estimate, 5) for terms in pairs])


def aggregate(n, trials, games, name):
    means = np.array(GAMES[games][0], float)
    sds = np.resize(GAMES[games][1], len(means))
    truth = {"mean": means.mean(), "median": np.median(means), "iqm": _true_iqm(means, sds)}[name]
    draws = np.random.default_rng(6).normal(means[:, None], sds[:, None], (trials, len(means), n))
    return np.mean([_covers(getattr(intervals, f"{name}_across_games")(scores), truth) for scores in draws])


def _true_iqm(means, sds):
    cuts = [
        optimize.brentq(lambda x, q=q: stats.norm.cdf(x, means, sds).mean() - q, -99, 199)
        for q in (0.25, 0.75)
    ]
    low, high = ((cut - means) / sds for cut in cuts)
    mass, density = stats.norm.cdf(high) - stats.norm.cdf(low), stats.norm.pdf(high) - stats.norm.pdf(low)
    return 2 * (means * mass - sds * density).mean()


def _studies(n, trials, cell_means, seed):
    """The effects of two-game, 2 × 2 studies. A seed's luck is partly shared between its cells."""
    random = np.random.default_rng(seed)
    scales = {"a": 1, "b": 50}
    designs = dict.fromkeys(scales, Design(["replay", "target"], CELLS, {}))
    for _ in range(trials):
        cells = []
        for game, scale in scales.items():
            luck = random.normal(size=n)
            start = Sample.untuned(_names(n), scale * random.normal(0, 0.3, n))
            for levels, mean in zip(CELLS, cell_means, strict=True):
                scores = Sample.untuned(_names(n), scale * (mean + luck + random.normal(size=n)))
                cells.append(
                    SimpleNamespace(
                        game=game, levels=levels, samples={"final": scores}, start=start, settings={}
                    )
                )
        yield effect_rows(cells, designs, {}, "final", [])


def effects(n, trials):
    """Coverage by kind. Across games the scale is itself estimated, from the full agent's score of 10."""
    truths = {"replay": 6, "target": 2, "replay:target": 2, "replay | target=on": 7, "replay | target=off": 5}
    truths |= {"target | replay=on": 3, "target | replay=off": 1}
    hits = {}
    for rows in _studies(n, trials, (10, 7, 3, 2), seed=7):
        for row in rows:
            truth = truths[row["effect"]] * {"a": 1, "b": 50, "all": 0.1}[row["game"]]
            kind = row["kind"] + (", across games" if row["game"] == "all" else ", one game")
            hits.setdefault(kind, []).append(row["ci_low"] <= truth <= row["ci_high"])
    return {kind: np.mean(covered) for kind, covered in hits.items()}


def null_studies_with_a_finding(n, trials):
    return np.mean(
        [any(row["p_holm"] < 0.05 for row in rows) for rows in _studies(n, trials, [10] * 4, seed=8)]
    )
