"""What launching costs: python benchmarks/launching.py

For large sweeps, the CPU time from the command line to the first job's start or to the refusal. For ways of writing
seeds, the CPU time of the whole command.
"""

import io
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout, suppress
from multiprocessing import get_context
from tempfile import TemporaryDirectory
from unittest.mock import patch

from timing import cost_of

LARGE = [
    "seed=range(10000)",
    "steps=range(10000,20000)",
    "study=leave_one_out env=catch seed=range(1100)",
    "study=leave_one_out env=catch seed=range(5000)",
]
SEEDS = ["seed=range(24)", f"seed={list(range(24))}".replace(" ", "")]


def seconds_to_start(words: list[str]) -> tuple[float, str]:
    from ablate.errors import UsageError
    from ablate.launching.launch import launch
    from ablate.launching.starting import built_to_last
    from ablate.sweeps.sweep import read_sweep

    first_job = patch("ablate.launching.workers.Child", side_effect=SystemExit)
    try:
        with first_job, suppress(SystemExit), redirect_stdout(io.StringIO()):
            with built_to_last():
                sweep = read_sweep(words)
            launch(sweep)
    except UsageError:
        return time.process_time(), "refused"
    return time.process_time(), "starts"


if __name__ == "__main__":
    for line in LARGE:
        with TemporaryDirectory() as out, ProcessPoolExecutor(1, get_context("spawn")) as fresh_process:
            words = [*line.split(), "device=cpu", "hydra.launcher.n_jobs=2", f"out={out}"]
            seconds, outcome = fresh_process.submit(seconds_to_start, words).result()
        print(f"{line}: {outcome} after {seconds:.1f} s", flush=True)
    for line in SEEDS:
        with TemporaryDirectory() as out:
            cost = cost_of(["-m", "ablate", "steps=5000", line, "device=cpu", f"out={out}", *sys.argv[1:]])
        print(f"{line}: {cost.cpu_s:.1f} s", flush=True)
