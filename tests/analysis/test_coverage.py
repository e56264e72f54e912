"""Nominal 95% intervals must cover at least 93%, and at most 6% of null studies may show a finding."""

import pytest

from tests.analysis import coverage_simulations as simulate

pytestmark = pytest.mark.parametrize("n", [3, 5, 10])
ENOUGH = 0.93


def test_cells(n):
    assert ENOUGH <= simulate.cell_mean(n, 3000) <= 0.97
    assert ENOUGH <= simulate.best_of_many(n, 3000) <= 0.97


@pytest.mark.parametrize("profile", simulate.RATE_PROFILES)
def test_the_choice_of_learning_rate(n, profile):
    assert simulate.tuned_mean(n, 2000, profile) >= ENOUGH
    assert simulate.tuned_effect(n, 1500, profile) >= ENOUGH


@pytest.mark.parametrize("games", [5, 15])
def test_the_choice_of_learning_rate_across_games(n, games):
    assert simulate.tuned_effect_across_games(n, 200, games) >= ENOUGH
    assert min(simulate.tuned_aggregates(n, 400, games).values()) >= ENOUGH


def test_effects_without_shared_seeds(n):
    assert simulate.unpaired_effect(n, 2000) >= ENOUGH


def test_effects_in_each_game_and_across_games(n):
    coverage = simulate.effects(n, 600)
    assert len(coverage) == 6
    assert {kind: share for kind, share in coverage.items() if not ENOUGH <= share <= 0.975} == {}


@pytest.mark.parametrize("games", simulate.GAMES)
@pytest.mark.parametrize("name", ["mean", "median", "iqm"])
def test_aggregates(n, games, name):
    assert simulate.aggregate(n, 1500, games, name) >= ENOUGH


def test_null_studies(n):
    assert simulate.null_studies_with_a_finding(n, 600) <= 0.06
