"""hydra/launcher=slurm: following the arrays from the login node.

Submitit gives up at the first job that dies, and without accounting it never notices one. So what happened is read
from the queue and the run folders.
"""

import shlex
import subprocess
import time
from contextlib import closing
from pathlib import Path

from ablate.config import Config
from ablate.launching.job import JobResult
from ablate.launching.slurm.submission import submit
from ablate.progress import Progress, say
from ablate.storage.identity import cell_label, run_folder
from ablate.storage.records import is_done, read_run
from ablate.storage.standing import standing_of
from ablate.sweeps.launcher import Launcher
from ablate.sweeps.study import Jobs, Study
from ablate.training.saves import saved_step

_LONGEST_PAUSE_S = 60  # sites ask users to spare the controller


def submit_and_wait(study: Study, launcher: Launcher, jobs: list[list[Config]]) -> list[JobResult]:
    earlier = [_failure(job) for job in jobs]
    arrays, logs = submit(study, launcher, jobs, waits=True)
    try:
        failed = _follow(arrays, jobs, earlier)
    except KeyboardInterrupt:
        status, ids = f"python -m ablate.status {shlex.quote(str(study.out))}", " ".join(arrays)
        later = " The same command goes on to the next stage." if study.has_stages else ""
        say(
            f"The jobs go on. Follow them with `{status}`, or end them with `scancel {ids}`.{later}",
            error=True,
        )
        raise
    return [failed.get(number) or _result(job, logs) for number, job in enumerate(jobs)]


def _failure(job: list[Config]) -> dict | None:
    runs = (read_run(run_folder(member)) for member in job)
    return max(
        (run for run in runs if run and run["status"] == "failed"), key=lambda r: r["updated"], default=None
    )


def _follow(arrays: list[str], jobs: Jobs, earlier: list[dict | None]) -> dict[int, JobResult]:
    """Show progress and each new failure until the arrays have ended. Returns the failures."""
    members, failed, began = [member for job in jobs for member in job], {}, time.monotonic()
    with closing(Progress(f"{len(members)} runs", sum(member.steps for member in members))) as progress:
        while True:
            has_ended = not _is_queued(arrays)
            for number, job in enumerate(jobs):
                if number not in failed and (run := _failure(job)) and run != earlier[number]:
                    failed[number] = JobResult(error=run["error"])
                    say(f"{cell_label(job[0])} failed. {run['error']}", error=True)
            if has_ended:
                return {
                    number: result for number, result in failed.items() if not all(map(is_done, jobs[number]))
                }
            progress.show(sum(member.steps if is_done(member) else saved_step(member) for member in members))
            time.sleep(min(_LONGEST_PAUSE_S, 1 + (time.monotonic() - began) / 20))


def _is_queued(arrays: list[str]) -> bool:
    listing = subprocess.run(
        ["squeue", "--me", "--all", "--noheader", "--format=%F"], capture_output=True, text=True
    )
    return listing.returncode != 0 or bool(
        {*arrays} & {*listing.stdout.split()}
    )  # jobs outlive a silent controller


def _result(job: list[Config], logs: Path) -> JobResult:
    left = [member for member in job if not is_done(member)]
    if all(standing_of(run_folder(member)).state == "running" for member in left):
        return JobResult(elsewhere=len(left))
    error = f"Its SLURM job ended before it did. See the logs in {logs}"
    say(f"{cell_label(job[0])} failed. {error}", error=True)
    return JobResult(error=error)
