"""Handing jobs, composed and checked already, to one of Hydra's launcher plugins."""

import pickle
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from hydra._internal.callbacks import Callbacks
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.types import HydraContext

from ablate.config import Config
from ablate.launching.job import JobResult
from ablate.sweeps.sweep import Sweep

Task = Callable[[list[Config]], JobResult]


def launcher_kind(sweep: Sweep) -> str:
    """`Basic`, `Joblib`, `Slurm`, or another plugin's name."""
    return sweep.hydra.hydra.launcher._target_.rpartition(".")[2].removesuffix("Launcher")


def sweep_folder(sweep: Sweep) -> Path:
    return Path(sweep.hydra.hydra.sweep.dir).expanduser().absolute()


def new_sweep_folder(sweep: Sweep) -> Path:
    """For one submission's logs. Two may start in the same second."""
    folder = sweep_folder(sweep)
    folder.parent.mkdir(parents=True, exist_ok=True)
    return Path(mkdtemp(prefix=f"{folder.name}_", dir=folder.parent))


def through_hydra(sweep: Sweep, jobs: Sequence[list[Config]], task: Task, folder: Path) -> list[JobResult]:
    # Launchers copy the task for each job, so it must not carry the whole sweep.
    for number, job in enumerate(jobs):
        (folder / f"job-{number}.pickle").write_bytes(pickle.dumps(job))
    settings = sweep.hydra.hydra
    settings.sweep.dir = str(folder)
    where = [
        f"hydra.sweep.dir={QuotedString(str(folder), Quote.single).with_quotes()}",
        "hydra.sweep.subdir=.",
    ]
    launcher = Plugins.instance().instantiate_launcher(
        hydra_context=HydraContext(config_loader=sweep.loader, callbacks=Callbacks(sweep.hydra)),
        task_function=partial(_run_numbered, task, folder),
        config=sweep.hydra,
    )
    returns = launcher.launch([[*settings.overrides.task, *where] for _ in jobs], initial_job_idx=0)
    return [each.return_value for each in returns]


def _run_numbered(task: Task, folder: Path, _: Any) -> JobResult:
    return task(pickle.loads((folder / f"job-{HydraConfig.get().job.num}.pickle").read_bytes()))
