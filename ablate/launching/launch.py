"""Running a study's unfinished jobs, stage by stage, where its launcher says."""

from ablate.launching.ending import conclude, status_after
from ablate.launching.job import JobResult, summary, unfinished
from ablate.launching.local import run_here
from ablate.launching.packing import pack
from ablate.launching.preflight import check_sweep, memory_here
from ablate.launching.reporting import refreshing
from ablate.launching.slurm.submission import check_submission, slurm_jobs
from ablate.launching.slurm.waiting import submit_and_wait
from ablate.launching.stages import Stage, begin, stages
from ablate.progress import say
from ablate.storage.tracking import check_login
from ablate.sweeps.sweep import Sweep


def launch(sweep: Sweep) -> int:
    """Returns the exit status."""
    study, has_trained = sweep.study, False
    check_login(job[0] for job in study.jobs)
    for stage in stages(study):
        results = _run(sweep, stage)
        has_trained |= bool(results)
        if status := status_after(stage.jobs, results):
            return status
        if results and unfinished(stage.jobs):
            break
    if not has_trained:
        say("\n".join(map(summary, pack(stage.jobs))))
    return conclude(study, stage)


def _run(sweep: Sweep, stage: Stage) -> list[JobResult]:
    study, launcher = sweep.study, sweep.launcher
    if not (left := unfinished(stage.jobs)):
        return []
    if launcher.kind == "slurm":
        check_submission(jobs := slurm_jobs(stage.jobs, launcher), launcher, waits=True)
    else:
        check_sweep(left, memory_here(), runs_here=True)
    begin(study, stage, left)
    with refreshing(study):
        if launcher.kind == "local":
            return run_here(stage.jobs, launcher.n_jobs)
        if launcher.kind == "slurm":
            return submit_and_wait(study, launcher, jobs)
        from ablate.launching.launchers import through_hydra

        return through_hydra(sweep, pack(left, memory=memory_here()))
