"""What both ways of using SLURM share: the checks before a submission, and a job that requeues itself."""

import math
import os
import shutil
import signal
import subprocess
from collections.abc import Sequence

from omegaconf import DictConfig

from ablate.config import Config
from ablate.errors import UsageError
from ablate.launching.job import JobResult, run_job
from ablate.launching.preflight import check_sweep
from ablate.progress import say
from ablate.storage.records import is_done
from ablate.training.interrupts import WARNINGS, catching_signals

_EARLIEST_WARNING_S = 60  # SLURM may send its warning this much before it was asked to


def check_submission(launcher: DictConfig, jobs: Sequence[Sequence[Config]]) -> None:
    if (launcher.nodes, launcher.tasks_per_node) != (1, 1):
        raise UsageError("A job is one process. Leave hydra.launcher.nodes and tasks_per_node at 1.")
    if launcher.timeout_min < (least := (launcher.signal_delay_s + _EARLIEST_WARNING_S) // 60 + 1):
        raise UsageError(
            f"hydra.launcher.timeout_min={launcher.timeout_min} leaves no time to train before the warning "
            f"(signal_delay_s={launcher.signal_delay_s}). Set it to {least} or more."
        )
    check_sweep(jobs, launcher.mem_gb << 30 if launcher.mem_gb else math.inf, runs_here=False)
    if not shutil.which("sbatch"):
        raise UsageError("There is no sbatch here. Submit from a login node, or use hydra/launcher=local.")


def refusal(output: str) -> UsageError:
    reason = " ".join(line.removeprefix("sbatch: ").removeprefix("error: ") for line in output.splitlines())
    return UsageError(
        f"SLURM refused the jobs: {reason.strip().rstrip('.')}. "
        "Check hydra.launcher.partition, account, timeout_min, cpus_per_task, gpus_per_node and mem_gb."
    )


def run_and_requeue(most_requeues: int, members: list[Config]) -> JobResult:
    with catching_signals():
        result = run_job(members)
        job_id = os.environ.get("SLURM_JOB_ID")
        if job_id and result.signal not in (None, signal.SIGINT) and not all(map(is_done, members)):
            _requeue(job_id, result.signal, most_requeues)
    return result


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
