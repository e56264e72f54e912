"""hydra/launcher=slurm: submitting through submitit, and following the array from the login node.

Submitit gives up at the first job that dies, and without accounting it never notices one. So it waits in a
thread, and what happened is read from the queue and the run folders.
"""

import logging
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, wait
from contextlib import closing
from functools import partial
from pathlib import Path

from submitit.core.utils import FailedJobError, FailedSubmissionError

from ablate.config import Config
from ablate.errors import UsageError
from ablate.launching.job import JobResult
from ablate.launching.launchers import new_sweep_folder, sweep_folder, through_hydra
from ablate.launching.slurm import refusal, run_and_requeue
from ablate.progress import Progress, say
from ablate.storage.identity import cell_label, run_folder
from ablate.storage.records import is_done, read_run
from ablate.storage.standing import standing_of
from ablate.sweeps.sweep import Sweep
from ablate.training.checkpoint import saved_step

Jobs = Sequence[list[Config]]
_LONGEST_PAUSE_S = 60  # sites ask users to spare the controller


def submit_and_wait(sweep: Sweep, jobs: Jobs) -> list[JobResult]:
    if set(str(sweep_folder(sweep))) & set("%\\"):
        raise UsageError(
            f"Submitit would read the % or \\ in {sweep_folder(sweep).parent} as a pattern. Keep the logs "
            "elsewhere with hydra.sweep.dir=FOLDER, or submit with python -m ablate.submit."
        )
    earlier = [read_run(run_folder(job[0])) for job in jobs]
    folder = new_sweep_folder(sweep)
    array, launched = _submit(sweep, jobs, folder)
    say(f"Submitted as SLURM job {array}. Logs: {folder}")
    try:
        failed = _follow(array, jobs, launched, earlier)
    except KeyboardInterrupt:
        status = f"python -m ablate.status {shlex.quote(jobs[0][0].out)}"
        say(f"The jobs go on. Follow them with `{status}`, or end them with `scancel {array}`.", error=True)
        raise
    return [failed.get(number) or _result(job, folder) for number, job in enumerate(jobs)]


def _submit(sweep: Sweep, jobs: Jobs, folder: Path) -> tuple[str, Future]:
    launcher = sweep.hydra.hydra.launcher
    launcher.submitit_folder = str(folder)
    # In SLURM 22.05 srun does not inherit the job's CPUs.
    launcher.setup = ['export SRUN_CPUS_PER_TASK="$SLURM_CPUS_PER_TASK"'] * bool(
        launcher.cpus_per_task
    ) + list(launcher.setup or [])
    logging.getLogger("submitit").setLevel(logging.ERROR)  # it warns of a missing sacct, which is not needed
    launched: Future = Future()

    def launch() -> None:
        try:
            launched.set_result(through_hydra(sweep, jobs, partial(_task, launcher.max_num_timeout), folder))
        except Exception as error:
            launched.set_exception(error)

    threading.Thread(target=launch, daemon=True).start()
    while not (script := next(folder.glob("*_submission.sh"), None)):
        if wait([launched], 0.1).done and not any(folder.glob("*_submission.sh")):
            try:
                launched.result()
            except (FailedJobError, FailedSubmissionError) as error:
                raise refusal(str(error)) from None
    return script.name.partition("_")[0], launched


def _task(most_requeues: int, members: list[Config]) -> JobResult:
    result = run_and_requeue(most_requeues, members)
    if result.exit_status:
        sys.exit(result.exit_status)  # had it returned, SLURM and submitit would take the job for complete
    return result


def _follow(array: str, jobs: Jobs, launched: Future, earlier: list[dict | None]) -> dict[int, JobResult]:
    """Show progress and each new failure until the array has ended. Returns the failures."""
    members, failed, began = [member for job in jobs for member in job], {}, time.monotonic()
    with closing(Progress(f"{len(members)} runs", sum(member.steps for member in members))) as progress:
        while True:
            has_ended = (launched.done() and not launched.exception()) or not _is_queued(array)
            for number, job in enumerate(jobs):
                run = read_run(run_folder(job[0]))
                if run and run["status"] == "failed" and run != earlier[number] and number not in failed:
                    failed[number] = JobResult(error=run["error"])
                    say(f"{cell_label(job[0])} failed. {run['error']}", error=True)
            if has_ended:
                return failed
            progress.show(sum(member.steps if is_done(member) else saved_step(member) for member in members))
            time.sleep(min(_LONGEST_PAUSE_S, 1 + (time.monotonic() - began) / 20))


def _is_queued(array: str) -> bool:
    listing = subprocess.run(
        ["squeue", "--me", "--all", "--noheader", "--format=%F"], capture_output=True, text=True
    )
    return listing.returncode != 0 or array in listing.stdout.split()  # jobs outlive a silent controller


def _result(job: list[Config], logs: Path) -> JobResult:
    left = [member for member in job if not is_done(member)]
    if all(standing_of(run_folder(member)).state == "running" for member in left):
        return JobResult(elsewhere=len(left))
    error = f"Its SLURM job ended before it did. See the logs in {logs}"
    say(f"{cell_label(job[0])} failed. {error}", error=True)
    return JobResult(error=error)
