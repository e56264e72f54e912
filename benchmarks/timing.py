"""Timing whole commands from outside, and the peers from inside."""

import csv
import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

# Learning is under way from the start, at the final epsilon, and evaluation is as short as it can be.
STEADY = (
    "learn_start=100 epsilon.start=0.1 epsilon.end=0.1 eval.steps=1 eval.held_out=50 eval.every=1e9 "
    "checkpoint.keep=false"
)
ONE_CORE = "threads=1 device=cpu hydra.launcher.n_jobs=1"
WARM = 120  # steps that are not timed: the warm-up and the first updates
PEERS = {
    "SB3": ["sb3_peer.py", "train"],
    "SB3 evaluating": ["sb3_peer.py", "evaluate"],
    "CleanRL": ["cleanrl_peer.py"],
    "JAX": ["jax_peer.py", "vmap"],
    "JAX, one by one": ["jax_peer.py", "single"],
    "rejax": ["jax_peer.py", "rejax"],
}


class Cost(NamedTuple):
    cpu_s: float
    wall_s: float
    peak_mb: float
    output: str = ""


class Run(NamedTuple):
    cost: Cost
    steps: int  # of all members together
    evaluation_steps: int
    config: dict  # of one member, and under "seeds" how many there are
    steps_per_s: float  # by the wall clock, of the runs that train at the same time


class Stopwatch:
    def __init__(self) -> None:
        self._cpu, self._wall = time.process_time(), time.perf_counter()

    def report(self, steps: int, **more: float) -> None:
        seconds = {"cpu_s": time.process_time() - self._cpu, "wall_s": time.perf_counter() - self._wall}
        print(json.dumps({"steps": steps} | seconds | more))


def cost_of(arguments: list[str], expect_failure: bool = False) -> Cost:
    # A forced OpenBLAS kernel, as some machines set, would slow the peers that use NumPy.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("OPENBLAS_")}
    environment |= {"OPENBLAS_NUM_THREADS": "1", "WANDB_ERROR_REPORTING": "false"}
    with TemporaryFile() as output, TemporaryFile() as log:
        began = time.perf_counter()
        process = subprocess.Popen([sys.executable, *arguments], stdout=output, stderr=log, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - began
        process.returncode = status
        log.seek(0)
        output.seek(0)
        if bool(status) != expect_failure:
            sys.exit(f"{shlex.join(arguments)}\n{log.read().decode()}")
        return Cost(usage.ru_utime + usage.ru_stime, wall_s, usage.ru_maxrss / 1e3, output.read().decode())


def _rows(folder: Path, table: str) -> list[dict[str, str]]:
    return list(csv.DictReader((folder / f"{table}.csv").read_text().splitlines()))


def _side_by_side(runs: dict[Path, dict]) -> list[Path]:
    """Those under way halfway through the first to end. The speeds of runs that take turns do not add up."""
    first = min(runs.values(), key=lambda run: run["updated"])
    halfway = first["updated"] - first["wall_time_s"] / 2
    return [folder for folder, run in runs.items() if run["updated"] - run["wall_time_s"] <= halfway]


def run_ablate(line: str, where: str = ONE_CORE) -> Run:
    with TemporaryDirectory() as out:
        cost = cost_of(["-m", "ablate", *shlex.split(f"{where} {STEADY} {line}"), f"out={out}"])
        runs = {path.parent: json.loads(path.read_text()) for path in Path(out).rglob("run.json")}
        assert all(run["status"] == "finished" for run in runs.values())
        evaluated = sum(int(row["eval_steps"]) for folder in runs for row in _rows(folder, "evals"))
        speeds = [[float(row["steps_per_s"]) for row in _rows(each, "train")] for each in _side_by_side(runs)]
    config = next(iter(runs.values()))["config"] | {"seeds": len(runs)}
    steps = sum(run["step"] for run in runs.values())
    return Run(cost, steps, evaluated, config, sum(map(median, speeds)))


def run_peer(name: str, config: dict, steps: int) -> tuple[Cost, dict[str, float]]:
    """The cost of its whole process, and its own timing of `steps` steps of each of its runs."""
    script, *words = PEERS[name]
    cost = cost_of([str(Path(__file__).with_name(script)), json.dumps(config | {"steps": steps}), *words])
    return cost, json.loads(cost.output.splitlines()[-1])
