"""python -m ablate.submit: a sweep as a plain sbatch array, which needs no process on the login node."""

import os
import shlex
import subprocess
import sys
from itertools import groupby
from pathlib import Path
from typing import Any

from ablate.commands import Parser, run_command
from ablate.errors import UsageError

_PACKAGED = Path(__file__).parent / "array.sbatch"
SCRIPT = _PACKAGED if _PACKAGED.exists() else Path(__file__).parent.parent / "slurm" / "array.sbatch"
_SAME_NAME = (
    *("partition", "account", "qos", "comment", "constraint", "exclude", "gres", "cpus_per_task"),
    *("cpus_per_gpu", "gpus_per_node", "gpus_per_task", "mem_per_cpu", "mem_per_gpu"),
)


def main() -> int:
    parser = Parser("python -m ablate.submit", "Submit a sweep's unfinished jobs with sbatch, and return.")
    parser.add_overrides()
    arguments = parser.parse_intermixed_args()

    from omegaconf import OmegaConf

    from ablate.launching.launch import announce, launch, launcher_kind, unfinished_jobs
    from ablate.launching.launchers import new_sweep_folder
    from ablate.launching.slurm import check_submission, refusal
    from ablate.storage.tracking import check_login
    from ablate.sweeps.sweep import read_sweep

    words = ["hydra/launcher=slurm", *arguments.overrides]
    sweep = read_sweep(words, arguments.config_dir)
    if launcher_kind(sweep) != "Slurm":
        raise UsageError("That hydra/launcher is not for SLURM. Leave it out, or run python -m ablate.")
    if not (jobs := unfinished_jobs(sweep)):
        return launch(sweep)
    check_login(job[0] for job in jobs.values())
    check_submission(sweep.hydra.hydra.launcher, list(jobs.values()))
    announce(sweep, list(jobs.values()))

    launcher: Any = OmegaConf.to_container(sweep.hydra.hydra.launcher, resolve=True)
    logs = new_sweep_folder(sweep)
    command = ["sbatch", "--parsable", *sbatch_options(launcher, list(jobs), logs), str(SCRIPT)]
    submitted = subprocess.run(
        [*command, f"--config-dir={arguments.config_dir}", *words],
        env=os.environ
        | {"ABLATE_PYTHON": sys.executable, "ABLATE_SETUP": "\n".join(launcher["setup"] or [])},
        capture_output=True,
        text=True,
    )
    if submitted.returncode:
        raise refusal(submitted.stderr)
    print(f"Submitted as SLURM job {submitted.stdout.strip().partition(';')[0]}. Logs: {logs}")
    print(f"Follow it with: python -m ablate.status {shlex.quote(sweep.jobs[0][0].out)}")
    return 0


def sbatch_options(launcher: dict[str, Any], numbers: list[int], logs: Path) -> list[str]:
    if "\\" in str(logs):
        raise UsageError(
            f"SLURM cannot write logs under {logs}. Choose another folder with hydra.sweep.dir=."
        )
    options = {name: launcher[name] for name in _SAME_NAME} | {
        "job_name": launcher["name"],
        "time": launcher["timeout_min"],
        "mem": launcher["mem_gb"] and f"{launcher['mem_gb']}G",
        "signal": f"B:USR2@{launcher['signal_delay_s']}",
        "array": f"{_ranges(numbers)}%{launcher['array_parallelism']}",
        "output": str(logs).replace("%", "%%") + "/%A_%a.log",
        **launcher["additional_parameters"],
    }
    return [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in options.items()
        if value is not None
    ]


def _ranges(numbers: list[int]) -> str:
    stretches = [[n for _, n in group] for _, group in groupby(enumerate(numbers), lambda p: p[1] - p[0])]
    return ",".join(f"{stretch[0]}-{stretch[-1]}" for stretch in stretches)


if __name__ == "__main__":
    run_command(main)
