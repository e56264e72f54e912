"""Simulations on real seeds: small studies are drawn from 100 seeds a cell, whose mean is the truth.

Seeds are drawn with replacement, since the 100 stand for endlessly many. `benchmarks.analysis_real_seeds` made them.
"""

import math
import re
from functools import cache
from itertools import combinations, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import analysis
from analysis.stats import intervals
from analysis.stats.aggregates import aggregated
from analysis.stats.samples import Sample, combine
from analysis.stats.scales import PooledRanks, Scale, across_games, probability_of_improvement

GAMES = ("catch", "CartPole-v1", "FrozenLake-v1")
GAME_SETS = (GAMES, *combinations(GAMES, 2))
PRIMARY = ("final", "auc")
VARIANTS = (1, 2, 3)  # no replay, no target network, linear. The full agent is cell 0
SEEDS = 100
# On catch at the highest learning rate, six seeds without a target network collapse. A few seeds seldom show it.
NO_RARE_COLLAPSE = (1, 3)
RARE_SUCCESS = ("CartPole-v1", 3)  # the linear agent: two seeds end at 163 and 500, and the median at 14


class Coverage(NamedTuple):
    mean: float
    worst: float
    width: float  # the mean over cases, of the mean width as a multiple of a plain one


@cache
def scores(game, measure):
    """`[cells, seeds, learning rates]`."""
    table = pd.read_csv(Path(__file__).with_suffix(".csv")).query("game == @game").sort_values(["seed", "lr"])
    cell = 1 * (table["replay"] == "off") + 2 * (table["target"] == "off") + 3 * (table["q"] == "linear")
    return np.array([table[measure][cell == i].to_numpy().reshape(SEEDS, -1) for i in range(4)])


def one_rate(game, measure):
    """`[cells, seeds]`, at the middle learning rate where there are three."""
    own = scores(game, measure)
    return own[:, :, own.shape[2] // 2]


def _sample(values):
    seeds = tuple(map(str, range(len(values))))
    return Sample.tuned(seeds, values) if values.ndim == 2 else Sample.untuned(seeds, values)


def _draws(n, trials, *case):
    return np.random.default_rng([n, *repr(case).encode()]).integers(SEEDS, size=(trials, n))


def summary(cases):
    """Of `(estimates, truth, plain widths)`."""
    covered = [np.mean([e.low - 1e-9 <= truth <= e.high + 1e-9 for e in own]) for own, truth, _ in cases]
    widths = [np.mean([e.high - e.low for e in own]) / np.mean(plain) for own, _, plain in cases]
    return Coverage(np.mean(covered), min(covered), np.mean(widths))


def _t_widths(draws):
    _, low, high = intervals.t_band(np.asarray(draws))
    return high - low


def t_width_of_spread(estimates, n):
    """The width that Student's t would have, given how much these estimates really vary."""
    return 2 * intervals.student(0, np.std([e.value for e in estimates]), n - 1).high


def cells(n, trials, interval=lambda values: _sample(values).estimate(), without=None):
    cases = []
    for game, measure, cell in product(GAMES, ("best", *PRIMARY), range(4)):
        if (game, cell) == without:
            continue
        values = one_rate(game, measure)[cell]
        draws = values[_draws(n, trials, game, measure, cell)]
        cases.append(([interval(draw) for draw in draws], values.mean(), _t_widths(draws)))
    return summary(cases)


def _difference(full, variant):
    return combine([(1, _sample(full)), (-1, _sample(variant))]).estimate


def effects_in_a_game(n, trials):
    cases = []
    for game, measure, variant in product(GAMES, PRIMARY, VARIANTS):
        full, other = one_rate(game, measure)[[0, variant]]
        draws = _draws(n, trials, game, measure, variant)
        estimates = [_difference(full[seeds], other[seeds]) for seeds in draws]
        cases.append((estimates, (full - other).mean(), _t_widths((full - other)[draws])))
    return summary(cases)


def cross_fitted_effects(n, trials, variants=VARIANTS):
    """The truth is the difference between the two cells' truly best learning rates."""
    cases = []
    for measure, variant in product(PRIMARY, variants):
        full, other = scores("catch", measure)[[0, variant]]
        best = full[:, full.mean(axis=0).argmax()] - other[:, other.mean(axis=0).argmax()]
        draws = _draws(n, trials, measure, variant)
        cases.append(([_difference(full[s], other[s]) for s in draws], best.mean(), _t_widths(best[draws])))
    return summary(cases)


def own_spread(samples):
    """A scale that was tried and not taken: the standard deviation of all the game's runs in the study."""
    return Scale(samples, 0, np.std([sample.values[0] for sample in samples]) or 1)


def _across(games, scale_of=PooledRanks):
    """Each variant's effect, from `[games][cells, seeds]`."""
    samples = [[_sample(cell) for cell in game] for game in games]
    scales = [scale_of(own) for own in samples]
    return [
        across_games(
            [(scale, ((1, own[0]), (-1, own[v]))) for scale, own in zip(scales, samples, strict=True)]
        ).estimate
        for v in range(1, len(samples[0]))
    ]


def effects_across_games(n, trials, scale_of=PooledRanks):
    """With `Scale` the constants are fixed, at the spread of each game's 400 runs."""
    cases = []
    for games, measure, kept in product(GAME_SETS, PRIMARY, ([0, 1, 2, 3], [0, 1], [0, 2])):
        whole = [one_rate(game, measure)[kept] for game in games]
        whole = [own / own.std() for own in whole]
        draws = _draws(n, trials, games, measure, kept)
        studies = zip(*(_across([own[:, seeds] for own in whole], scale_of) for seeds in draws), strict=True)
        for estimates, truth in zip(studies, _across(whole, scale_of), strict=True):
            cases.append((estimates, truth.value, max(t_width_of_spread(estimates, n), 1 / n)))
    return summary(cases)


def improvement(n, trials):
    cases = []
    for games, measure, variant in product((GAMES, *zip(GAMES)), PRIMARY, VARIANTS):
        pairs = [one_rate(game, measure)[[0, variant]] for game in games]
        truth = np.mean([(a[:, None] > b).mean() + (a[:, None] == b).mean() / 2 for a, b in pairs])
        estimates = [
            probability_of_improvement([(_sample(a[seeds]), _sample(b[seeds])) for a, b in pairs])
            for seeds in _draws(n, trials, games, measure, variant)
        ]
        cases.append((estimates, truth, max(t_width_of_spread(estimates, n), 1 / n)))
    return summary(cases)


def iqm_of_ranks(n, trials):
    def iqms(games):
        samples = [[_sample(cell) for cell in game] for game in games]
        ranked = [list(map(PooledRanks(own).scaled, own)) for own in samples]
        return [aggregated(list(cell))["iqm"].estimate for cell in zip(*ranked, strict=True)]

    cases = []
    for measure in PRIMARY:
        whole = [one_rate(game, measure) for game in GAMES]
        studies = (iqms([own[:, seeds] for own in whole]) for seeds in _draws(n, trials, measure))
        for estimates, truth in zip(zip(*studies, strict=True), iqms(whole), strict=True):
            cases.append((estimates, truth.value, t_width_of_spread(estimates, n)))
    return summary(cases)


def null_studies(n, trials, game_sets):
    """The share with a finding, on average and at worst. All four cells are drawn from one real cell."""
    shares = []
    for games, cell in product(game_sets, range(4)):
        found = 0
        for seeds in _draws(4 * n, trials, games, cell).reshape(trials, 4, n):
            family = []
            for measure in PRIMARY:
                study = [one_rate(game, measure)[cell][seeds] for game in games]
                family += (
                    _across(study) if len(games) > 1 else [_difference(study[0][0], v) for v in study[0][1:]]
                )
            found += intervals.holm([estimate.p for estimate in family]).min() < intervals.ALPHA
        shares.append(found / trials)
    return np.mean(shares), max(shares)


def null_reports(n, trials, games):
    """The same from end to end, where a report can also claim that the games disagree."""
    claims = 0
    for trial, seeds in enumerate(_draws(4 * n, trials, games).reshape(trials, 4, n)):
        rows = []
        for game, cell, seed in product(games, range(4), range(n)):
            final, auc = (one_rate(game, measure)[trial % 4, seeds[cell, seed]] for measure in PRIMARY)
            rows += [(game, cell, seed, 7, (8 * auc - final) / 7), (game, cell, seed, 8, final)]
        study = analysis.load(pd.DataFrame(rows, columns=["game", "width", "seed", "step", "score"]))
        claims += any(re.match("Compared with|The games disagree", finding) for finding in study.findings())
    return claims / trials


def staged(trials, tuning_seeds, width_at=None, first=5, most=100, variants=VARIANTS):
    """Tunes on seeds of their own, if any, and then adds seeds by the trainer's rule, if `width_at`.

    The wanted width is that which about `width_at` seeds give. The truth is the effect at the chosen rates.
    Returns the coverage, whose width is a multiple of the wanted one, and the mean number of seeds.
    """
    cases, used = [], []
    for game, variant in product(("catch",) if tuning_seeds else GAMES, variants):
        errors, wanted = {measure: [] for measure in PRIMARY}, []
        for seeds in _draws(most + tuning_seeds, trials, game, variant, width_at):
            tuning, measured = seeds[:tuning_seeds], seeds[tuning_seeds:]
            differences = {m: np.subtract(*one_rate(game, m)[[0, variant]]) for m in PRIMARY}
            if tuning_seeds:
                ours, theirs = scores(game, "auc")[[0, variant]][:, tuning].mean(axis=1).argmax(axis=1)
                differences = {
                    m: scores(game, m)[0, :, ours] - scores(game, m)[variant, :, theirs] for m in PRIMARY
                }
            aim = width_at or first
            wanted.append(
                2 * intervals.student(0, max(map(np.std, differences.values())) / aim**0.5, aim - 1).high
            )
            n = (
                _stopping_point([d[measured] for d in differences.values()], wanted[-1], first)
                if width_at
                else first
            )
            used.append(n)
            for measure, own in differences.items():
                errors[measure].append(intervals.t_interval(own[measured[:n]] - own.mean()))
        cases += [(own, 0, wanted) for own in errors.values()]
    return summary(cases), np.mean(used)


def _stopping_point(differences, wanted, n):
    most = len(differences[0])
    while n < most and (width := _t_widths([own[:n] for own in differences]).max()) > wanted:
        n = min(most, 2 * n, max(n + 2, math.ceil(n * (width / wanted) ** 2)))
    return n
