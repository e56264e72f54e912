"""python -m benchmarks.analysis_rliable PYTHON: our aggregate intervals beside rliable's, on the same scores.

PYTHON belongs to an environment of its own: pip install rliable 'pandas<3' 'arch<8'
"""

import json
import subprocess
import sys
import time

import numpy as np

from analysis import intervals

THEIRS = """
import json, sys, time
import numpy as np
from rliable import library, metrics
scores = np.array(json.load(sys.stdin)).T
aggregates = (metrics.aggregate_mean, metrics.aggregate_median, metrics.aggregate_iqm)
for reps in (2_000, 50_000):  # the fewest that its examples use, and its default
    start = time.process_time()
    points, _ = library.get_interval_estimates({"": scores}, lambda x: np.array([f(x) for f in aggregates]), reps=reps)
    print(json.dumps([reps, time.process_time() - start, points[""].tolist()]))
"""
OURS = (intervals.mean_across_games, intervals.median_across_games, intervals.iqm_across_games)


def main(python: str) -> None:
    for games, seeds in ((5, 5), (49, 10)):
        scores = np.random.default_rng(0).normal(np.arange(games)[:, None], 1, (games, seeds))
        start = time.process_time()
        for _ in range(200):
            points = [aggregate(scores).value for aggregate in OURS]
        ours = (time.process_time() - start) / 200
        print(f"{games} games, {seeds} seeds: ours {1000 * ours:.2f} ms, points {np.round(points, 3)}")
        output = subprocess.check_output([python, "-c", THEIRS], input=json.dumps(scores.tolist()), text=True)
        for reps, seconds, points in map(json.loads, output.splitlines()):
            print(
                f"  rliable, {reps:,} resamples: {seconds:.2f} s ({seconds / ours:,.0f}×), {np.round(points, 3)}"
            )


if __name__ == "__main__":
    main(sys.argv[1])
