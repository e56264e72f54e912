"""Running a sweep's jobs: one after another in this process, or through one of Hydra's launchers."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from hydra._internal.callbacks import Callbacks
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.types import HydraContext

from ablate.config import Config
from ablate.job import JobResult, run_job
from ablate.preflight import check_sweep
from ablate.progress import progress_of_workers, say
from ablate.records import is_done
from ablate.resources import allotted_cores, available_memory, memory_needed
from ablate.sweep import Sweep


def launch(sweep: Sweep) -> list[JobResult]:
    unfinished = {n: left for n, job in enumerate(sweep.jobs) if (left := [m for m in job if not is_done(m)])}
    launcher = sweep.hydra.hydra.launcher
    on_this_machine = launcher._target_.endswith(("BasicLauncher", "JoblibLauncher"))
    check_sweep(list(unfinished.values()), available_memory(), on_this_machine)
    runs, left = sum(map(len, sweep.jobs)), sum(map(len, unfinished.values()))
    if len(sweep.jobs) > 1:
        say(
            f"{runs} runs in {len(sweep.jobs)} jobs"
            + (f"; {runs - left} are finished." if left < runs else ".")
        )
    if not on_this_machine and unfinished:
        return _through_hydra(sweep, list(unfinished), partial(_task, sweep.jobs, 1, None))
    workers = _workers(list(unfinished.values()), launcher.get("n_jobs", 1))
    if workers == 1:
        return _in_turn(sweep.jobs)
    launcher.n_jobs = workers
    with progress_of_workers(
        f"{left} runs", sum(m.steps for job in unfinished.values() for m in job)
    ) as boards:
        return _through_hydra(sweep, list(unfinished), partial(_task, sweep.jobs, workers, boards))


def _workers(jobs: Sequence[Sequence[Config]], asked: int) -> int:
    if len(jobs) < 2 or asked == 1:
        return 1
    threads = max(1 if job[0].threads == "auto" else job[0].threads for job in jobs)
    fitting = available_memory() // max(map(memory_needed, jobs))
    return max(1, min(len(jobs), fitting, asked if asked > 0 else allotted_cores() // threads))


def _in_turn(jobs: Sequence[Sequence[Config]]) -> list[JobResult]:
    results = []
    for job in jobs:
        results.append(run_job(job))
        if results[-1].signal:
            break
    return results


def _through_hydra(sweep: Sweep, numbers: list[int], task: Callable[..., JobResult]) -> list[JobResult]:
    context = HydraContext(config_loader=sweep.loader, callbacks=Callbacks(sweep.hydra))
    launcher = Plugins.instance().instantiate_launcher(
        hydra_context=context, task_function=partial(task, numbers), config=sweep.hydra
    )
    # The jobs are composed and checked already, so the launcher need only number them.
    returns = launcher.launch([[] for _ in numbers], initial_job_idx=0)
    return [each.return_value for each in returns]


def _task(
    jobs: list[list[Config]], workers: int, boards: Path | None, numbers: list[int], _: Any
) -> JobResult:
    number = numbers[HydraConfig.get().job.num]
    return run_job(jobs[number], workers, boards and boards / str(number))
