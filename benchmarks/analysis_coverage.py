"""python -m benchmarks.analysis_coverage [TRIALS]: the coverage table of docs/statistics.md."""

import sys
from collections.abc import Iterator
from itertools import product

from tests.analysis import coverage_simulations as simulate


def rows(n: int, trials: int) -> Iterator[tuple[str, float]]:
    yield "a cell's mean", simulate.cell_mean(n, trials)
    yield "`best`", simulate.best_of_many(n, trials)
    for profile in simulate.RATE_PROFILES:
        yield f"`final` and `auc`, {profile}", simulate.tuned_mean(n, trials, profile)
        yield f"their effect, {profile}", simulate.tuned_effect(n, trials, profile)
    yield "effect without shared seeds", simulate.unpaired_effect(n, trials)
    yield from sorted(simulate.effects(n, trials).items())
    for name, games in product(("mean", "iqm", "median"), simulate.GAMES):
        yield f"{name}, {games}", simulate.aggregate(n, trials, games, name)
    for games in (5, 15):
        yield f"effect, {games} tuned games", simulate.tuned_effect_across_games(n, trials // 4, games)
        for name, share in simulate.tuned_aggregates(n, trials // 4, games).items():
            yield f"{name}, {games} tuned games", share
    yield "null studies with a finding", simulate.null_studies_with_a_finding(n, trials)


def main(trials: int) -> None:
    for row in zip(*(rows(n, trials) for n in (3, 5, 10)), strict=True):
        print(f"| {row[0][0]} | {' | '.join(f'{100 * share:.1f}' for _, share in row)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000)
