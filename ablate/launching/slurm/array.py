"""A study as plain arrays. Nothing waits for them: the last task of a stage submits the next, or writes the report."""

import pickle
import shlex
from pathlib import Path

from ablate.errors import UsageError
from ablate.launching.ending import conclude, status_after
from ablate.launching.job import unfinished
from ablate.launching.preflight import check_sweep, memory_here
from ablate.launching.reporting import refreshing
from ablate.launching.slurm.submission import Order, check_submission, slurm_jobs, submit
from ablate.launching.slurm.task import run_and_requeue
from ablate.launching.stages import Stage, begin, current_stage
from ablate.progress import say
from ablate.storage.claims import alone
from ablate.storage.records import is_done
from ablate.storage.tracking import check_login
from ablate.sweeps.launcher import Launcher
from ablate.sweeps.study import Study


def submit_next(study: Study, launcher: Launcher) -> int:
    """Returns the exit status."""
    check_login(job[0] for job in study.jobs)
    stage = current_stage(study)
    if not (jobs := slurm_jobs(stage.jobs, launcher)):
        return status_after(stage.jobs, []) or conclude(study, stage)
    check_submission(jobs, launcher, waits=False)
    begin(study, stage, unfinished(jobs))
    submit(study, launcher, jobs, waits=False)
    say(f"Follow it with: python -m ablate.status {shlex.quote(str(study.out))}")
    return 0


def run_ordered(path: Path, number: int) -> int:
    """One task of what `submit_next` sent."""
    order: Order = pickle.loads(path.read_bytes())
    job = order.jobs[number]
    with refreshing(order.study):
        result = run_and_requeue(order.launcher.keys, job)
    if status := status_after([job], [result]):
        return status
    if all(is_done(member) for job in reversed(order.jobs) for member in job):
        with alone(order.study.out, "next-stage"):  # two tasks may finish together
            if not (mark := path.with_name("concluded")).exists():
                status = submit_next(order.study, order.launcher)
                mark.touch()
    return status


def run_numbered(study: Study, launcher: Launcher, number: int) -> int:
    """One task of an array that was submitted by hand."""
    if study.has_stages:
        raise UsageError(
            "With tune.over or until.width, later jobs depend on earlier ones. Use ablate.submit."
        )
    if number not in range(len(study.jobs)):
        raise UsageError(f"There is no job {number}. This sweep has jobs 0 to {len(study.jobs) - 1}.")
    job, stage = study.jobs[number], Stage.only(study)
    check_login(job)
    check_sweep(unfinished([job]), memory_here(), runs_here=True)
    stage.record(study)
    with refreshing(study):
        result = run_and_requeue(launcher.keys, job)
    return status_after([job], [result]) or conclude(study, stage)
