"""Timing whole commands from outside."""

import csv
import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

# Learning is under way from the start, at the final epsilon, and evaluation is as short as it can be.
STEADY = "learn_start=100 epsilon.start=0.1 epsilon.end=0.1 eval.steps=1 eval.held_out=50 eval.every=1e9"


class Cost(NamedTuple):
    cpu_s: float
    wall_s: float
    peak_mb: float


class Run(NamedTuple):
    cost: Cost
    steps: int  # of all members together
    evaluation_steps: int
    config: dict


def cost_of(arguments: list[str], expect_failure: bool = False) -> Cost:
    quiet = {"OPENBLAS_NUM_THREADS": "1", "WANDB_ERROR_REPORTING": "false"}
    with TemporaryFile() as log:
        began = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *arguments], stdout=log, stderr=log, env=os.environ | quiet
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - began
        process.returncode = status
        if bool(status) != expect_failure:
            log.seek(0)
            sys.exit(f"{shlex.join(arguments)}\n{log.read().decode()}")
    return Cost(usage.ru_utime + usage.ru_stime, wall_s, usage.ru_maxrss / 1e3)


def run_ablate(line: str) -> Run:
    with TemporaryDirectory() as out:
        cost = cost_of(["-m", "ablate", *shlex.split(f"threads=1 device=cpu {STEADY} {line}"), f"out={out}"])
        runs = {path.parent: json.loads(path.read_text()) for path in Path(out).rglob("run.json")}
        assert all(run["status"] == "finished" for run in runs.values())
        rows = [
            row for folder in runs for row in csv.DictReader((folder / "evals.csv").read_text().splitlines())
        ]
    steps, evaluated = sum(run["step"] for run in runs.values()), sum(int(row["eval_steps"]) for row in rows)
    return Run(cost, steps, evaluated, next(iter(runs.values()))["config"])


def run_peer(config: dict, steps: int, evaluating: bool) -> Cost:
    script = str(Path(__file__).with_name("sb3_peer.py"))
    return cost_of([script, json.dumps(config | {"steps": steps}), str(steps * evaluating)])
