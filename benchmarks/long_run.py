"""How the speed holds up over one long run, as the replay fills and the agent's frames grow more varied.

python benchmarks/long_run.py OUT [key=value ...]
"""

import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

import psutil

LINE = ["env=atari", "game=breakout", "steps=1e6", "eval.steps=27000", "threads=1", "device=cpu"]
PARTS = 10


def main() -> None:
    out = Path(sys.argv[1])
    process = psutil.Popen(
        [sys.executable, "-m", "ablate", *LINE, *sys.argv[2:], f"out={out}"], stderr=subprocess.DEVNULL
    )
    seen: dict[int, tuple[float, int]] = {}  # at each row of train.csv, the CPU seconds and the memory
    while process.poll() is None:
        for table in out.rglob("train.csv"):
            if (step := table.read_text().splitlines()[-1].partition(",")[0]).isdigit():
                seen.setdefault(int(step), (sum(process.cpu_times()[:2]), process.memory_info().rss))
        time.sleep(0.2)
    print("| steps | steps per CPU-second | MB |\n|--:|--:|--:|")
    steps = sorted(seen)
    for part in range(PARTS):
        own = steps[part * len(steps) // PARTS : (part + 1) * len(steps) // PARTS]
        # The median leaves out the rows that held an evaluation.
        speed = median((b - a) / (seen[b][0] - seen[a][0]) for a, b in pairwise(own))
        print(f"| up to {own[-1]:,} | {speed:,.0f} | {seen[own[-1]][1] / 1e6:,.0f} |")


if __name__ == "__main__":
    main()
