"""ablate.plan against the real thing: python benchmarks/plan_accuracy.py [--gpu] [STUDY ...]

Jobs run in turn on one thread, so that CPU time stands for the time on an idle machine. With --gpu they fill
the machine, and the clock counts.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from tempfile import TemporaryDirectory

from timing import ONE_CORE, cost_of

from ablate.launching.costs import plan_jobs
from ablate.sweeps.sweep import read_sweep

STUDIES = [
    "env=catch replay=on,off q=conv,linear seed=[0,1,2,3,4]",
    "env=minatar game=asterix,freeway seed=[0,1] steps=15000 epsilon.steps=5000 eval.every=5000 eval.steps=5000",
    "env=atari game=space_invaders replay=on,off steps=8000 learn_start=4000 epsilon.steps=2000 "
    "eval.every=8000 eval.steps=3000",
]
GPU_STUDY = (
    "env=atari game=space_invaders replay=on,off seed=range(32) steps=20000 learn_start=2000 epsilon.steps=2000 "
    "eval.every=20000 eval.steps=3000 env.max_episode_steps=1000"
)


def planned(words: list[str]) -> tuple[float, float]:
    sweep = read_sweep(words)
    plan = plan_jobs(sweep.jobs, sweep.launcher)
    return plan.elapsed_s, plan.memory / 1e6


if __name__ == "__main__":
    on_gpu, studies = "--gpu" in sys.argv, [word for word in sys.argv[1:] if word != "--gpu"]
    for study in studies or ([GPU_STUDY] if on_gpu else STUDIES):
        with TemporaryDirectory() as out:
            words = [*study.split(), *([] if on_gpu else ONE_CORE.split()), f"out={out}"]
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh_process:
                estimates = fresh_process.submit(planned, words).result()
            real = cost_of(["-m", "ablate", *words])
        print(study)
        # The peak is that of one process, and so says nothing of several.
        measures = {"s": real.wall_s} if on_gpu else {"s": real.cpu_s, "MB": real.peak_mb}
        for (unit, measured), estimate in zip(measures.items(), estimates, strict=False):
            print(
                f"  planned {estimate:.0f} {unit}, took {measured:.0f}: {estimate / measured - 1:+.0%}",
                flush=True,
            )
