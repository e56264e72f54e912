"""python -m benchmarks.analysis_real_seeds FOLDER: trains 2,000 short runs there, in about 12 CPU-minutes, and
writes each one's measures to tests/analysis/stats/real_seeds.csv. The coverage simulations draw from that table.
"""

import subprocess
import sys
from itertools import product
from pathlib import Path

import analysis

TABLE = Path(__file__).parents[1] / "tests/analysis/stats/real_seeds.csv"
CELLS = ("replay=on", "replay=off", "target=off", "q=linear")
GAMES = (
    "env=catch steps=16000 eval.every=2000 eval.steps=450 lr=[1e-3,4e-3,1.6e-2]",
    "env=gym game=CartPole-v1 steps=12000 epsilon.steps=4000 eval.every=1500 eval.steps=500",
    "env=gym game=FrozenLake-v1 steps=8000 epsilon.steps=4000 eval.every=1000 eval.steps=400",
)


def train(folder: str) -> None:
    seeds = f"seed=[{','.join(map(str, range(100)))}]"
    for cell, game in product(CELLS, GAMES):
        overrides = [cell, *game.split(), seeds, "threads=1", f"out={folder}"]
        subprocess.run([sys.executable, "-m", "ablate", *overrides], check=True)


def write_table(folder: str) -> None:
    seeds = analysis.load(folder, factor="lr").seeds.astype({"seed": int})
    table = seeds.pivot(
        index=["game", "replay", "target", "q", "lr", "seed"], columns="measure", values="value"
    )
    table[["best", "final", "auc"]].to_csv(TABLE, float_format="%.5g")


if __name__ == "__main__":
    train(sys.argv[1])
    write_table(sys.argv[1])
