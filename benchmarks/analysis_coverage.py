"""python -m benchmarks.analysis_coverage [TRIALS]: the coverage table of docs/statistics.md."""

import sys
from collections.abc import Callable
from functools import cache, partial

from tests.analysis import coverage_simulations as simulate


def main(trials: int) -> None:
    effects = cache(simulate.effects)
    rows: dict[str, Callable[[int, int], float]] = {
        "a cell's mean": simulate.cell_mean,
        "`best`": simulate.best_of_many,
    }
    for profile in simulate.RATE_PROFILES:
        rows[f"`final` and `auc`, {profile}"] = partial(simulate.tuned_mean, profile=profile)
        rows[f"their effect, {profile}"] = partial(simulate.tuned_effect, profile=profile)
    rows["effect without shared seeds"] = simulate.unpaired_effect
    for kind in sorted(effects(3, trials)):
        rows[kind] = partial(lambda n, trials, kind: effects(n, trials)[kind], kind=kind)
    for name in ("mean", "iqm", "median"):
        for games in simulate.GAMES:
            rows[f"{name}, {games}"] = partial(simulate.aggregate, games=games, name=name)
    rows["null studies with a finding"] = simulate.null_studies_with_a_finding
    for label, share in rows.items():
        print(f"| {label} | {' | '.join(f'{100 * share(n, trials):.1f}' for n in (3, 5, 10))} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000)
