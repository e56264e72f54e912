"""Sending a stage's jobs to SLURM, as arrays numbered from 0 and no longer than the cluster allows."""

import logging
import os
import pickle
import shlex
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ablate.config import Config
from ablate.errors import UsageError
from ablate.launching.job import unfinished
from ablate.launching.packing import pack
from ablate.launching.preflight import check_sweep
from ablate.launching.slurm.requests import (
    check_keys,
    environment_for,
    longest_array,
    memory_of,
    options_of,
    refusal,
)
from ablate.launching.slurm.task import run_or_exit
from ablate.progress import say
from ablate.sweeps.launcher import Launcher
from ablate.sweeps.study import Jobs, Study

_PACKAGE = Path(__file__).parents[2]
_PACKAGED = _PACKAGE / "array.sbatch"
SCRIPT = _PACKAGED if _PACKAGED.exists() else _PACKAGE.parent / "slurm" / "array.sbatch"


class Submitted(NamedTuple):
    arrays: list[str]  # SLURM's numbers
    logs: Path


class Order(NamedTuple):
    """What a task of a plain array reads when it starts."""

    study: Study
    launcher: Launcher
    jobs: list[list[Config]]  # of all the stage's arrays


class _Refused(Exception):
    pass


def slurm_jobs(jobs: Jobs, launcher: Launcher) -> list[list[Config]]:
    """With their finished members, so that a job divides its cores as it did the first time."""
    return [job for job in pack(jobs, memory=memory_of(launcher.keys)) if unfinished([job])]


def check_submission(jobs: Jobs, launcher: Launcher, waits: bool) -> None:
    check_keys(launcher.keys)
    limit = min(options_of(launcher.keys).keys() & {"mem_per_cpu", "mem_per_gpu"}, default="mem_gb")
    check_sweep(jobs, memory_of(launcher.keys), runs_here=False, limit=limit)
    longest_array(len(jobs))
    if odd := set(str(launcher.logs)) & set("%\\" if waits else "\\"):
        raise UsageError(
            f"SLURM would read the {min(odd)} in {launcher.logs.parent} as a pattern. "
            "Keep the logs elsewhere with hydra.sweep.dir=FOLDER."
        )


def submit(study: Study, launcher: Launcher, jobs: list[list[Config]], waits: bool) -> Submitted:
    size, submitted = longest_array(len(jobs)), Submitted([], launcher.new_folder())
    arrays = [range(first, min(first + size, len(jobs))) for first in range(0, len(jobs), size)]
    send: Callable[[range, int], str] = partial(_with_submitit, launcher.keys, submitted.logs, jobs)
    if not waits:
        (order := submitted.logs / "order.pickle").write_bytes(pickle.dumps(Order(study, launcher, jobs)))
        send = partial(_with_sbatch, launcher.keys, order)
    for numbers in arrays:
        at_once = max(1, launcher.keys["array_parallelism"] * len(numbers) // len(jobs))
        try:
            submitted.arrays.append(send(numbers, at_once))
        except _Refused as refused:
            raise refusal(str(refused), submitted.arrays) from None
    say(f"Submitted as SLURM job {', '.join(submitted.arrays)}. Logs: {submitted.logs}")
    return submitted


def sbatch_options(keys: dict[str, Any], count: int, at_once: int, logs: Path) -> list[str]:
    options = {
        "signal": f"B:USR2@{keys['signal_delay_s']}",
        "array": f"0-{count - 1}%{at_once}",
        "output": str(logs).replace("%", "%%") + "/%A_%a.log",
    } | options_of(keys)
    if not options["export"].startswith("ALL"):
        options["export"] = f"{options['export']},ABLATE_PYTHON,ABLATE_SETUP".removeprefix("NONE,")
    return [
        f"--{name.replace('_', '-')}" + f"={value}" * (value is not True) for name, value in options.items()
    ]


def _with_sbatch(keys: dict[str, Any], order: Path, numbers: range, at_once: int) -> str:
    options = sbatch_options(keys, len(numbers), at_once, order.parent)
    own = {"ABLATE_PYTHON": sys.executable, "ABLATE_SETUP": "\n".join(keys["setup"] or [])}
    sent = subprocess.run(
        ["sbatch", "--parsable", *options, str(SCRIPT), f"--order={order}", f"--first={numbers[0]}"],
        env=environment_for(options_of(keys)) | own,
        capture_output=True,
        text=True,
    )
    if sent.returncode:
        raise _Refused(sent.stderr)
    return sent.stdout.strip().partition(";")[0]


def _with_submitit(keys: dict[str, Any], logs: Path, jobs: Jobs, numbers: range, at_once: int) -> str:
    from submitit import SlurmExecutor
    from submitit.core.utils import FailedJobError, FailedSubmissionError

    logging.getLogger("submitit").setLevel(logging.ERROR)  # it warns of a missing sacct, which is not needed
    options = options_of(keys)
    for_srun = ["export SLURM_EXPORT_ENV=ALL"]  # or it would lose what `setup` sets
    if cpus := options.get("cpus_per_task"):  # in SLURM 22.05 srun does not inherit the job's CPUs
        for_srun.append(f"export SRUN_CPUS_PER_TASK={shlex.quote(str(cpus))}")
    executor = SlurmExecutor(logs)
    executor.update_parameters(
        ntasks_per_node=1,
        array_parallelism=at_once,
        signal_delay_s=keys["signal_delay_s"],
        stderr_to_stdout=keys["stderr_to_stdout"],
        setup=[*for_srun, *(keys["setup"] or [])],
        additional_parameters=options,
    )
    before, wanted = dict(os.environ), environment_for(options)
    try:
        for name in before.keys() - wanted.keys():
            del os.environ[name]  # submitit takes no environment
        sent = executor.map_array(partial(run_or_exit, keys), [jobs[number] for number in numbers])
    except (FailedJobError, FailedSubmissionError) as error:
        raise _Refused(str(error)) from None
    finally:
        os.environ.update(before)
    return sent[0].job_id.partition("_")[0]
