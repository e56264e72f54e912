"""python -m benchmarks.analysis_coverage [TRIALS]: the coverage tables of docs/statistics.md."""

import sys
from collections.abc import Iterator
from itertools import product

from analysis.stats.intervals import t_interval
from analysis.stats.scales import Scale
from tests.analysis.stats import coverage_simulations as normal
from tests.analysis.stats import real_seeds as real

SIZES = (3, 5, 10)
Rows = Iterator[tuple[str, real.Coverage]]


def on_real_seeds(n: int, trials: int) -> Rows:
    yield "a cell's mean", real.cells(n, trials)
    yield "without CartPole's linear agent", real.cells(n, trials, without=real.RARE_SUCCESS)
    yield "plain t", real.cells(n, trials, t_interval)
    yield "effect in a game", real.effects_in_a_game(n, trials)
    yield "effect with cross-fitted learning rates", real.cross_fitted_effects(n, trials)
    yield "without the rare collapse", real.cross_fitted_effects(n, trials, real.NO_RARE_COLLAPSE)
    yield "effect across games, ranks", real.effects_across_games(n, trials // 4)
    yield "effect across games, constants", real.effects_across_games(n, trials // 4, Scale)
    yield "effect across games, own spread", real.effects_across_games(n, trials // 4, real.own_spread)
    yield "probability of improvement", real.improvement(n, trials // 4)
    yield "IQM of ranks", real.iqm_of_ranks(n, trials // 4)


def on_normal_seeds(n: int, trials: int) -> Rows:
    yield "a cell's mean", normal.cell_mean(n, trials)
    yield "`best`", normal.best_of_many(n, trials)
    for profile in normal.RATE_PROFILES:
        yield f"`final` and `auc`, {profile}", normal.tuned_mean(n, trials, profile)
        yield f"their effect, {profile}", normal.tuned_effect(n, trials, profile)
    yield "effect without shared seeds", normal.unpaired_effect(n, trials)
    for name, games in product(("mean", "iqm", "median"), normal.GAMES):
        yield f"{name}, {games}", normal.aggregate(n, trials, games, name)
    for number in (5, 15):
        yield f"effect, {number} tuned games", normal.tuned_effect_across_games(n, trials // 4, number)
        for name, coverage in normal.tuned_aggregates(n, trials // 4, number).items():
            yield f"{name}, {number} tuned games", coverage


def text(coverage: real.Coverage) -> str:
    return f"{100 * coverage.mean:.1f}, {100 * coverage.worst:.0f}, {coverage.width:.2f}"


def main(trials: int) -> None:
    for rows in (on_real_seeds, on_normal_seeds):
        print(f"{rows.__name__}: mean %, worst %, width; at {SIZES} seeds")
        for row in zip(*(rows(n, trials) for n in SIZES), strict=True):
            print(f"| {row[0][0]} | {' | '.join(text(coverage) for _, coverage in row)} |", flush=True)
    for name, games in (("one game", list(zip(real.GAMES))), ("two or three", real.GAME_SETS)):
        shares = (real.null_studies(n, trials // 4, games) for n in SIZES)
        print(f"| null studies, {name} | {' | '.join(f'{100 * a:.1f}, {100 * b:.1f}' for a, b in shares)} |")
    for games in (real.GAMES[:1], real.GAMES):
        shares = (f"{100 * real.null_reports(n, trials // 2, games):.1f}" for n in SIZES)
        print(f"| null studies whose report claims anything, on {len(games)} | {' | '.join(shares)} |")
    for tuning_seeds, width_at in ((3, None), *product((0, 3), (8, 15, 40))):
        for variants in (real.VARIANTS, real.NO_RARE_COLLAPSE)[: 1 + bool(tuning_seeds)]:
            coverage, seeds = real.staged(trials, tuning_seeds, width_at, variants=variants)
            case = f"{tuning_seeds} tuning seeds, the width of {width_at}, variants {variants}"
            print(f"| {case} | {seeds:.1f} seeds | {text(coverage)} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
