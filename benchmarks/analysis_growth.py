"""python -m benchmarks.analysis_growth: CPU time against the number of runs, in every shape of study.

Each study is a DataFrame with eight scores a run. The time is that of `load` and a report without figures.
"""

import tempfile
import time
from itertools import product

import numpy as np
import pandas as pd

import analysis

# Games, on/off factors, learning rates and seeds: about 5,000 runs, and ten times as many.
SHAPES = {
    "many seeds": ((1, 3, 1, 625), (1, 3, 1, 6250)),
    "many learning rates": ((1, 3, 125, 5), (1, 3, 1250, 5)),
    "many games": ((125, 3, 1, 5), (1250, 3, 1, 5)),
    "256 cells, more learning rates": ((1, 8, 4, 5), (1, 8, 39, 5)),
    "256 cells, more seeds": ((1, 8, 2, 10), (1, 8, 2, 97)),
    "256 cells, more games": ((4, 8, 1, 5), (39, 8, 1, 5)),
}


def study(games: int, factors: int, rates: int, seeds: int) -> pd.DataFrame:
    columns = {"game": [f"game{i}" for i in range(games)]} | {
        f"part{i}": ["on", "off"] for i in range(factors)
    }
    columns |= {"lr": 1e-4 * np.arange(1, rates + 1), "seed": range(seeds), "step": range(1, 9)}
    frame = pd.DataFrame(product(*columns.values()), columns=list(columns))
    return frame.assign(score=np.random.default_rng(0).normal(size=len(frame)))


def seconds(frame: pd.DataFrame) -> float:
    start = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        analysis.load(frame).report(folder, figures=False)
    return time.process_time() - start


def main() -> None:
    seconds(study(1, 1, 1, 2))  # imports
    for name, sizes in SHAPES.items():
        costs = (
            f"{len(frame) // 8:,} | {seconds(frame):.1f} s" for frame in (study(*size) for size in sizes)
        )
        print(f"| {name} | {' | '.join(costs)} |", flush=True)


if __name__ == "__main__":
    main()
