"""python -m benchmarks.analysis_rliable PYTHON: our aggregate intervals beside rliable's, on the same scores.

PYTHON belongs to an environment of its own: pip install rliable 'pandas<3' 'arch<8'
"""

import json
import subprocess
import sys
import time

import numpy as np

from analysis.stats.aggregates import aggregated
from analysis.stats.samples import Sample

THEIRS = """
import json, sys, time
import numpy as np
from rliable import library, metrics
scores = np.array(json.load(sys.stdin)).T
aggregates = (metrics.aggregate_mean, metrics.aggregate_median, metrics.aggregate_iqm)
for reps in (2_000, 50_000):  # a cheap setting, and its default
    start = time.process_time()
    points, _ = library.get_interval_estimates({"": scores}, lambda x: np.array([f(x) for f in aggregates]), reps=reps)
    print(json.dumps([reps, time.process_time() - start, points[""].tolist()]))
"""


def main(python: str) -> None:
    for games, seeds in ((5, 5), (49, 10)):
        scores = np.random.default_rng(0).normal(np.arange(games)[:, None], 1, (games, seeds))
        samples = [Sample.untuned(list(map(str, range(seeds))), row) for row in scores]
        start = time.process_time()
        for _ in range(200):
            points = [result.estimate.value for result in aggregated(samples).values()]
        ours = (time.process_time() - start) / 200
        print(f"{games} games, {seeds} seeds: ours {1000 * ours:.2f} ms, points {np.round(points, 3)}")
        output = subprocess.check_output([python, "-c", THEIRS], input=json.dumps(scores.tolist()), text=True)
        for reps, seconds, points in map(json.loads, output.splitlines()):
            print(
                f"  rliable, {reps:,} resamples: {seconds:.2f} s ({seconds / ours:,.0f}×), {np.round(points, 3)}"
            )


if __name__ == "__main__":
    main(sys.argv[1])
