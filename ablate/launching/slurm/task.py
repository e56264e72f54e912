"""Inside a SLURM job: it trains, and requeues itself when it is cut short."""

import os
import signal
import subprocess
import sys
from typing import Any

from ablate.config import Config
from ablate.interrupts import WARNINGS, catching_signals
from ablate.launching.job import JobResult, unfinished
from ablate.launching.local import run_here
from ablate.progress import say

_MOST_REQUEUES = 100  # for a launcher that does not say


def run_and_requeue(keys: dict[str, Any], members: list[Config]) -> JobResult:
    with catching_signals():
        results = run_here([members], keys.get("n_jobs", -1))
        result = max(results, key=lambda each: each.exit_status, default=JobResult())
        if result.signal in WARNINGS and not unfinished([members]):
            return JobResult()  # it finished as the warning came, and has time left for what follows
        job_id = os.environ.get("SLURM_JOB_ID")
        if job_id and result.signal not in (None, signal.SIGINT) and unfinished([members]):
            _requeue(job_id, result.signal, keys.get("max_num_timeout", _MOST_REQUEUES))
    return result


def run_or_exit(keys: dict[str, Any], members: list[Config]) -> None:
    """Had it returned, SLURM and submitit would take the job for complete."""
    if status := run_and_requeue(keys, members).exit_status:
        sys.exit(status)


def _requeue(job_id: str, number: int | None, most_requeues: int) -> None:
    if array := os.environ.get("SLURM_ARRAY_JOB_ID"):
        job_id = (
            f"{array}_{os.environ['SLURM_ARRAY_TASK_ID']}"  # the last task's own id names the whole array
        )
    if number not in WARNINGS:
        asked = subprocess.run(
            ["squeue", "--noheader", "--format=%T", f"--jobs={job_id}"], capture_output=True
        )
        if asked.stdout.strip() != b"RUNNING":
            return  # SLURM is requeueing the job itself, or it was cancelled and must stay so
    if int(os.environ.get("SLURM_RESTART_COUNT", 0)) >= most_requeues:
        say(
            f"Not requeued: hydra.launcher.max_num_timeout is {most_requeues}. Submit again to go on.",
            error=True,
        )
        return
    say(f"Requeueing job {job_id}.", error=True)
    # A negative status is the SIGTERM that the requeue itself sends to this job's processes.
    if subprocess.call(["scontrol", "requeue", job_id]) > 0:
        say("SLURM refused to requeue the job. Submit again to go on.", error=True)
