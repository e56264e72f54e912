"""Whether each part learns when it is simply switched on: the presets as they are, over 10 seeds.

python benchmarks/parts_learn.py catch|gym ["OVERRIDES" ...]
"""

import csv
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from speed import LATER_PARTS, RAINBOW


def name_of(line: str) -> str:
    return {"": "DQN", RAINBOW: "Rainbow"}.get(line, f"`{line}`")


def curves(line: str) -> tuple[np.ndarray, float]:
    """Scores, [seeds, evaluations], and random play's."""
    with TemporaryDirectory() as out:
        words = shlex.split(f"seed=range(10) hydra.launcher.n_jobs=1 {line}")
        subprocess.run(
            [sys.executable, "-m", "ablate", *words, f"out={out}"], check=True, capture_output=True
        )
        runs = [list(csv.DictReader(path.read_text().splitlines())) for path in Path(out).rglob("evals.csv")]
    scores = np.array([[float(row["score"]) for row in rows] for rows in runs])
    return scores, float(np.mean([float(rows[0]["random_score"]) for rows in runs]))


def main() -> None:
    print("| agent | last eighth: mean | worst seed | best evaluation: worst seed | random play |")
    print("|---|--:|--:|--:|--:|")
    for line in sys.argv[2:] or ["", *LATER_PARTS]:
        scores, random = curves(f"env={sys.argv[1]} {line}")
        final = scores[:, -(scores.shape[1] // 8) :].mean(1)
        figures = (final.mean(), final.min(), scores.max(1).min(), random)
        print(f"| {name_of(line)} | {' | '.join(f'{each:.3g}' for each in figures)} |", flush=True)


if __name__ == "__main__":
    main()
