"""A staged study against the full grid: python benchmarks/stages.py

The grid trains all nine combinations on every seed, and the report tunes afterwards. The staged study searches them on
seeds of its own, and then adds seeds until its widest primary interval is as narrow as the grid's.
"""

import csv
import json
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import cost_of

STUDY = ["replay=on,off", "steps=20000", "device=cpu", "hydra.launcher.n_jobs=1"]
COMBINATIONS = ["lr=5e-4,2e-3,8e-3", "target.period=25,100,400"]
GRID_SEEDS = 30


def widest_interval(words: list[str], name: str) -> float:
    with TemporaryDirectory() as out:
        cost = cost_of(["-m", "ablate", *STUDY, *words, f"out={out}", f"report={out}/report"])
        with Path(out, "report", "effects.csv").open(encoding="utf-8-sig") as file:
            primary = [row for row in csv.DictReader(file) if row["primary"] == "true"]
        widths = {row["measure"]: float(row["ci_high"]) - float(row["ci_low"]) for row in primary}
        record = json.loads(next(Path(out).glob("*.study.json")).read_text())
        runs = len(list(Path(out).glob("*/*/*/run.json")))
    print(f"{name}: {runs} runs, {cost.cpu_s:.0f} s of CPU", record.get("until", ""))
    for row in primary:
        print(
            f"  {row['measure']}: {float(row['estimate']):.3f}, {widths[row['measure']]:.3f} wide", flush=True
        )
    return max(widths.values())


if __name__ == "__main__":
    width = widest_interval([*COMBINATIONS, "tune=target.period", f"seed=range({GRID_SEEDS})"], "grid")
    widest_interval([f"tune.over={json.dumps(COMBINATIONS)}", f"until.width={width}"], "staged")
