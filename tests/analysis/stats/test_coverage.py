"""Nominal 95% intervals must cover, and must not do it by being wide. Few null studies may show a finding."""

import pytest

from analysis.stats import intervals
from analysis.stats.scales import Scale
from tests.analysis.stats import coverage_simulations as normal
from tests.analysis.stats import real_seeds as real

ENOUGH = 0.93
sizes = pytest.mark.parametrize("n", [3, 5, 10])


def holds(coverage, widest, enough=ENOUGH):
    assert coverage.mean >= enough and coverage.width <= widest, coverage


def test_cells_on_real_seeds():
    holds(real.cells(5, 1000, without=real.RARE_SUCCESS), 1.2, enough=0.945)
    whole, plain = real.cells(5, 300), real.cells(5, 300, intervals.t_interval)
    holds(whole, 1.2, enough=plain.mean + 0.015)


def test_primary_effects_on_real_seeds():
    holds(real.effects_in_a_game(5, 400), 1.001)
    holds(real.effects_across_games(5, 60), 1.3)
    holds(real.effects_across_games(5, 150, Scale), 1.05)


def test_tuning_on_the_same_real_seeds_misses_only_rare_collapses():
    holds(real.cross_fitted_effects(5, 400), 1.3, enough=0.9)
    holds(real.cross_fitted_effects(5, 400, real.NO_RARE_COLLAPSE), 1.3)


def test_the_probability_of_improvement_and_the_iqm_on_real_seeds():
    holds(real.improvement(5, 60), 1.1)
    holds(real.iqm_of_ranks(5, 100), 1.7)


@pytest.mark.parametrize("games", [list(zip(real.GAMES)), [real.GAMES]], ids=["one game", "three games"])
def test_null_studies_on_real_seeds(games):
    assert 0 < real.null_studies(5, 150, games)[0] <= 0.06


@pytest.mark.parametrize("width_at", [8, 15, 40])
def test_after_stopping_on_real_seeds(width_at):
    holds(real.staged(1000, 0, width_at)[0], 1.0)


def test_after_a_search_on_real_seeds_unless_its_winner_rarely_collapses():
    holds(real.staged(1000, 3, variants=real.NO_RARE_COLLAPSE)[0], 1.0)


@sizes
def test_normal_cells(n):
    holds(normal.cell_mean(n, 2000), 1.2)
    holds(normal.best_of_many(n, 2000), 1.2)
    holds(normal.unpaired_effect(n, 1500), 1.05)


@sizes
@pytest.mark.parametrize("profile", normal.RATE_PROFILES)
def test_the_choice_of_learning_rate(n, profile):
    holds(normal.tuned_mean(n, 1000, profile), 1.3)
    holds(normal.tuned_effect(n, 1000, profile), 1.3)


@sizes
@pytest.mark.parametrize("games", [5, 15])
def test_the_choice_of_learning_rate_across_games(n, games):
    holds(normal.tuned_effect_across_games(n, 100, games), 2.5)
    for coverage in normal.tuned_aggregates(n, 200, games).values():
        holds(coverage, 2.5)


@sizes
@pytest.mark.parametrize("games", normal.GAMES)
@pytest.mark.parametrize(("name", "widest"), [("mean", 1.05), ("median", 2.5), ("iqm", 1.6)])
def test_aggregates(n, games, name, widest):
    holds(normal.aggregate(n, 1000, games, name), widest)
