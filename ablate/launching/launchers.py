"""Handing jobs, composed and checked already, to a launcher plugin of Hydra's that the user has brought."""

import pickle
from functools import partial
from pathlib import Path
from typing import Any

from hydra._internal.callbacks import Callbacks
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.types import HydraContext

from ablate.launching.job import JobResult, run_job
from ablate.sweeps.overrides import quoted
from ablate.sweeps.study import Jobs
from ablate.sweeps.sweep import Sweep


def through_hydra(sweep: Sweep, jobs: Jobs) -> list[JobResult]:
    folder, settings = sweep.launcher.new_folder(), sweep.hydra.hydra
    # Launchers copy the task for each job, so it must not carry the whole sweep.
    for number, job in enumerate(jobs):
        (folder / f"job-{number}.pickle").write_bytes(pickle.dumps(job))
    settings.sweep.dir = str(folder)
    where = [f"hydra.sweep.dir={quoted(str(folder))}", "hydra.sweep.subdir=."]
    launcher = Plugins.instance().instantiate_launcher(
        hydra_context=HydraContext(config_loader=sweep.loader, callbacks=Callbacks(sweep.hydra)),
        task_function=partial(_run_numbered, folder),
        config=sweep.hydra,
    )
    returns = launcher.launch([[*settings.overrides.task, *where] for _ in jobs], initial_job_idx=0)
    return [each.return_value for each in returns]


def _run_numbered(folder: Path, _: Any) -> JobResult:
    return run_job(pickle.loads((folder / f"job-{HydraConfig.get().job.num}.pickle").read_bytes()))
