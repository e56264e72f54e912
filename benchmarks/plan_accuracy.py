"""ablate.plan against the real thing: python benchmarks/plan_accuracy.py

Jobs run in turn on one thread, so that CPU time stands for the time on an idle machine.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from tempfile import TemporaryDirectory

from timing import cost_of

from ablate.launching.costs import plan_jobs
from ablate.sweeps.sweep import read_sweep

STUDIES = [
    "env=catch replay=on,off q=conv,linear seed=[0,1,2,3,4]",
    "env=minatar game=asterix,freeway seed=[0,1] steps=15000 epsilon.steps=5000 eval.every=5000 eval.steps=5000",
    "env=atari game=space_invaders replay=on,off steps=8000 learn_start=4000 epsilon.steps=2000 "
    "eval.every=8000 eval.steps=3000",
]


def planned(words: list[str]) -> tuple[float, float]:
    sweep = read_sweep(words)
    plan = plan_jobs(sweep.jobs, sweep.launcher)
    return plan.elapsed_s, plan.memory / 1e6


if __name__ == "__main__":
    for study in sys.argv[1:] or STUDIES:
        with TemporaryDirectory() as out:
            words = [*study.split(), "device=cpu", "threads=1", "hydra.launcher.n_jobs=1", f"out={out}"]
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh_process:
                estimates = fresh_process.submit(planned, words).result()
            real = cost_of(["-m", "ablate", *words])
        print(study)
        for unit, estimate, measured in zip(("s", "MB"), estimates, (real.cpu_s, real.peak_mb), strict=True):
            print(
                f"  planned {estimate:.0f} {unit}, took {measured:.0f}: {estimate / measured - 1:+.0%}",
                flush=True,
            )
