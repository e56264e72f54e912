"""Running a sweep's unfinished jobs where its launcher says, and ending it."""

import shlex
import subprocess
import sys
from collections.abc import Sequence

from filelock import FileLock

from ablate.config import Config
from ablate.errors import UsageError
from ablate.launching.job import JobResult, run_job
from ablate.launching.launchers import launcher_kind, new_sweep_folder, through_hydra
from ablate.launching.preflight import check_sweep
from ablate.launching.resources import allotted_memory, available_memory, share_machine
from ablate.launching.slurm import check_submission, run_and_requeue
from ablate.progress import say
from ablate.storage.records import is_done
from ablate.storage.studies import write_study
from ablate.storage.tracking import check_login, mirror_finished
from ablate.sweeps.sweep import Sweep
from ablate.training import checkpoint
from ablate.training.interrupts import catching_signals

MOST_REQUEUES = 100  # for a launcher that does not say


def unfinished_jobs(sweep: Sweep) -> dict[int, list[Config]]:
    """By their numbers in the sweep, each without its finished members."""
    return {n: left for n, job in enumerate(sweep.jobs) if (left := [m for m in job if not is_done(m)])}


def record(sweep: Sweep) -> None:
    if (study := sweep.study).name:
        write_study(study.source, study.entries(study.jobs), study.narrowed)


def announce(sweep: Sweep, jobs: Sequence[Sequence[Config]]) -> None:
    record(sweep)
    runs, left = sum(map(len, sweep.jobs)), sum(map(len, jobs))
    if len(sweep.jobs) > 1:
        say(
            f"{runs} runs in {len(sweep.jobs)} jobs"
            + (f"; {runs - left} are finished." if left < runs else ".")
        )


def workers_and_shares(sweep: Sweep, jobs: Sequence[Sequence[Config]]) -> tuple[int, int]:
    """How many of `jobs` run here at once, and into how many parts the cores are divided.

    The number of threads changes rounding. So the parts depend only on the whole sweep and the machine, and a
    rerun with one job left computes what the first attempt would have.
    """
    shares = share_machine(sweep.jobs, sweep.hydra.hydra.launcher.get("n_jobs", 1), allotted_memory())
    return share_machine(jobs, shares, available_memory()), shares


def launch(sweep: Sweep) -> int:
    """Returns the exit status."""
    jobs, kind = list(unfinished_jobs(sweep).values()), launcher_kind(sweep)
    check_login(job[0] for job in sweep.jobs)
    if kind == "Slurm" and jobs:
        check_submission(sweep.hydra.hydra.launcher, jobs)
    else:
        check_sweep(jobs, available_memory(), runs_here=True)
    announce(sweep, jobs)
    if not jobs:
        results = _in_turn(sweep.jobs, 1)
    elif kind == "Slurm":
        from ablate.launching.waiting import submit_and_wait

        results = submit_and_wait(sweep, jobs)
    elif kind in ("Basic", "Joblib"):
        results = _on_this_machine(sweep, jobs)
    else:
        results = through_hydra(sweep, jobs, run_job, new_sweep_folder(sweep))
    return _conclude(sweep, sweep.jobs, results)


def launch_one(sweep: Sweep, number: int) -> int:
    """One task of a plain sbatch array. The last to finish writes the report."""
    if number not in range(len(sweep.jobs)):
        raise UsageError(f"There is no job {number}. This sweep has jobs 0 to {len(sweep.jobs) - 1}.")
    job = sweep.jobs[number]
    check_login(job)
    check_sweep([job] if not all(map(is_done, job)) else [], available_memory(), runs_here=True)
    record(sweep)
    result = run_and_requeue(sweep.hydra.hydra.launcher.get("max_num_timeout", MOST_REQUEUES), job)
    return _conclude(sweep, [job], [result])


def _on_this_machine(sweep: Sweep, jobs: Sequence[list[Config]]) -> list[JobResult]:
    workers, shares = workers_and_shares(sweep, jobs)
    if workers == 1:
        return _in_turn(sweep.jobs, shares)
    from ablate.launching.workers import run_side_by_side

    return run_side_by_side(sweep, jobs, workers, shares)


def _in_turn(jobs: Sequence[Sequence[Config]], shares: int) -> list[JobResult]:
    results = []
    with catching_signals():
        for job in jobs:
            results.append(run_job(job, shares))
            if results[-1].signal:
                break
    return results


def _conclude(sweep: Sweep, jobs: Sequence[Sequence[Config]], results: Sequence[JobResult]) -> int:
    if stopped := next((result for result in results if result.signal), None):
        say("Stopped. Run the same command to go on from here.", error=True)
        return stopped.exit_status
    for job in jobs:
        for member in filter(is_done, job):
            checkpoint.drop(member)  # left behind if a process died as the run finished
        mirror_finished(job)
    if failures := sum(result.error is not None for result in results):
        if len(jobs) > 1:
            say(f"{failures} of {len(jobs)} jobs failed. The same command tries them again.", error=True)
        return 1
    study = sweep.study
    if left := sum(map(len, unfinished_jobs(sweep).values())):
        say(
            f"{left} of the runs are left to other processes: python -m ablate.status {shlex.quote(str(study.out))}"
        )
    elif study.report:
        with FileLock(study.out / ".report"):  # two array tasks may finish together
            words = ["-P", "-m", "analysis", f"--out={study.report}", "--", str(study.out)]
            return subprocess.call([sys.executable, *words])
    elif sum(map(len, sweep.jobs)) > 1:
        say(f"For the tables: python -m analysis {shlex.quote(str(study.source))}")
    return 0
