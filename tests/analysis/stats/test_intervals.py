"""The formulas, against SciPy's statistics and values worked out by hand."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from analysis.stats import aggregates, intervals, power
from analysis.stats.samples import Sample, combine
from analysis.stats.scales import PooledRanks, Scale, across_games, probability_of_improvement

quick = settings(max_examples=40)
scores = st.lists(st.integers(-1000, 1000), min_size=2, max_size=12, unique=True)


def sample(values, first_seed=0):
    return Sample.untuned([str(first_seed + i) for i in range(len(values))], np.array(values, float))


@quick
@given(scores)
def test_t_interval_is_scipys(values):
    theirs = stats.ttest_1samp(values, 0)
    ours = intervals.t_interval(values)
    assert (ours.low, ours.high, ours.p) == pytest.approx((*theirs.confidence_interval(), theirs.pvalue))


@quick
@given(scores, scores)
def test_cells_without_shared_seeds_get_welchs_test(a, b):
    theirs = stats.ttest_ind(a, b, equal_var=False)
    ours = combine([(1, sample(a)), (-1, sample(b, first_seed=100))])
    assert not ours.paired
    assert ours.estimate[1:4] == pytest.approx((*theirs.confidence_interval(), theirs.pvalue))


def test_cells_are_paired_by_seed_and_not_by_position():
    a = Sample.untuned(["0", "1", "2", "3"], np.array([1.0, 12, 24, 99]))
    b = Sample.untuned(["2", "0", "1"], np.array([20.0, 0, 10]))
    ours = combine([(1, a), (-1, b)])
    assert (ours.n, ours.paired) == (3, True)
    assert ours.estimate[1:3] == pytest.approx(
        stats.ttest_rel([1, 12, 24], [0, 10, 20]).confidence_interval()
    )


def test_one_seed_gets_no_interval():
    for estimate in (
        intervals.t_interval([3.0]),
        aggregates.iqm_across_games(np.array([[3.0], [3.0]])),
        aggregates.median_across_games(np.array([[3.0], [3.0]])),
    ):
        assert estimate.value == 3
        assert math.isnan(estimate.low) and math.isnan(estimate.high)


def test_rounding_error_between_equal_cells_is_no_finding():
    terms = [(0.1, sample([1, 1, 1])), (0.2, sample([1, 1, 1])), (-0.3, sample([1, 1, 1]))]
    assert combine(terms).estimate[:4] == (0, 0, 0, 1)


def test_each_seed_is_scored_at_the_rate_that_the_others_prefer():
    # Seed 0's luck at the second rate sways the other two, but not its own choice.
    tuned = Sample.tuned("012", np.array([[5.0, 20], [6, 1], [7, 2]]))
    assert tuned.values.tolist() == [[5, 1, 2], [20, 1, 2]]
    wide, narrow = (intervals.skewed_interval(values) for values in tuned.values)
    assert tuned.estimate()[:3] == pytest.approx(
        (8 / 3, min(wide.low, narrow.low), max(wide.high, narrow.high))
    )


@quick
@given(st.integers(1, 7), st.integers(1, 7), st.integers(0, 1000))
def test_the_iqm_trims_exactly_a_quarter(games, seeds, seed):
    values = np.random.default_rng(seed).exponential(size=(games, seeds))
    # With four copies of each value, a quarter is a whole number of them.
    assert aggregates.iqm_across_games(values).value == pytest.approx(
        stats.trim_mean(np.repeat(values, 4), 0.25)
    )


def test_holm_by_hand():
    adjusted = intervals.holm([0.01, np.nan, 0.04, 0.03, 0.005, 0.9])
    assert adjusted == pytest.approx([0.04, np.nan, 0.09, 0.09, 0.025, 0.9], nan_ok=True)


@pytest.mark.parametrize(
    ("effect", "sd", "seeds"), [(1, 1, 10), (2, 1, 5), (1, 2, 34), (-2, 2, 10), (99, 1, 2)]
)
def test_seeds_needed(effect, sd, seeds):
    assert power.seeds_needed(effect, sd) == seeds


def test_the_smallest_detectable_effect_is_found_four_times_in_five():
    values = [1.0, 4, 2, 8, 5]
    effect = power.smallest_detectable(intervals.t_interval(values))
    draws = np.random.default_rng(0).normal(effect, np.std(values, ddof=1), (20_000, 5))
    assert (stats.ttest_1samp(draws, 0, axis=1).pvalue < 0.05).mean() == pytest.approx(0.8, abs=0.01)


def test_a_cells_interval_is_widened_on_its_skewed_side_only():
    values = np.array([1.0, 2, 2, 3, 12])
    plain, t = stats.ttest_1samp(values, 0).confidence_interval(), stats.t.ppf(0.975, 4)
    extra = stats.sem(values) * stats.skew(values) * 5 / 4 * (2 * t**2 + 1) / (6 * 5**0.5)
    assert sample(values).estimate()[:3] == pytest.approx((4, plain.low, plain.high + extra))
    assert sample(-values).estimate()[:3] == pytest.approx((-4, -plain.high - extra, -plain.low))


@quick
@given(scores, st.integers(1, 2000))
def test_equivalence_is_the_larger_of_two_one_sided_tests(values, margin):
    sides = (
        stats.ttest_1samp(values, -margin, alternative="greater"),
        stats.ttest_1samp(values, margin, alternative="less"),
    )
    ours = intervals.equivalence_p(intervals.t_interval(values), margin)
    assert ours == pytest.approx(max(side.pvalue for side in sides))


def test_on_fixed_scales_an_effect_across_games_is_a_paired_t_test():
    games = np.random.default_rng(0).normal(size=(3, 2, 6))
    pairs = [(sample(on), sample(off)) for on, off in games]
    units = (1, 10, 0.1)
    ours = across_games(
        [(Scale(p, 5, u), ((1, p[0]), (-1, p[1]))) for p, u in zip(pairs, units, strict=True)]
    )
    theirs = stats.ttest_1samp(((games[:, 0] - games[:, 1]) / np.array(units)[:, None]).mean(axis=0), 0)
    assert ours.estimate[1:4] == pytest.approx((*theirs.confidence_interval(), theirs.pvalue))


@quick
@given(*[st.lists(st.integers(0, 9), min_size=1, max_size=8)] * 2)
def test_the_probability_of_improvement_is_mann_and_whitneys(a, b):
    expected = stats.mannwhitneyu(a, b).statistic / (len(a) * len(b))
    assert probability_of_improvement([(sample(a), sample(b))]).value == pytest.approx(expected)


def test_the_error_of_ranks_is_brunner_and_munzels_where_no_seed_is_shared():
    a, b = np.random.default_rng(1).normal([[0.3], [0]], [[1], [3]], (2, 200))
    cells = sample(a), sample(b, first_seed=1000)
    ours = across_games([(PooledRanks(cells), ((1, cells[0]), (-1, cells[1])))]).estimate
    assert ours.value / ours.se == pytest.approx(-stats.brunnermunzel(a, b).statistic, rel=0.02)


def test_each_cell_counts_alike_in_the_ranks_however_many_seeds_it_has():
    cells = sample([1] * 50), sample([2, 2]), sample([3, 3, 3])
    assert [PooledRanks(cells).scaled(cell).mean for cell in cells] == pytest.approx([1 / 6, 1 / 2, 5 / 6])


def test_a_performance_profile_by_hand():
    share, low, high = aggregates.performance_profile([sample([1, 3]), sample([2, 4])], np.array([0, 2.5, 3]))
    assert share.tolist() == [1, 0.5, 0.25]
    assert (low[2], high[2]) == pytest.approx(stats.binomtest(1, 4).proportion_ci(method="wilson"))


@quick
@given(st.integers(1, 7), st.integers(2, 7), st.integers(0, 1000))
def test_the_iqms_error_is_at_least_its_jackknifes(games, seeds, seed):
    values = np.random.default_rng(seed).integers(9, size=(games, seeds)).astype(float)
    without = [stats.trim_mean(np.repeat(np.delete(values, i, axis=1), 4), 0.25) for i in range(seeds)]
    assert aggregates._iqms_without_each_seed(values) == pytest.approx(without)
    assert aggregates.iqm_across_games(values).se >= np.sqrt((seeds - 1) * np.var(without)) - 1e-9
