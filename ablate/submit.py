"""python -m ablate.submit: a sweep as a plain sbatch array, which needs no process on the login node."""

from ablate.commands import Parser, run_command
from ablate.errors import UsageError


def main() -> int:
    parser = Parser("python -m ablate.submit", "Submit a sweep's unfinished jobs with sbatch, and return.")
    parser.add_overrides()
    arguments = parser.parse_intermixed_args()

    from ablate.launching.slurm.array import submit_next
    from ablate.sweeps.sweep import read_sweep

    sweep = read_sweep(["hydra/launcher=slurm", *arguments.overrides], arguments.config_dir)
    if sweep.launcher.kind != "slurm":
        raise UsageError("That hydra/launcher is not for SLURM. Leave it out, or run python -m ablate.")
    return submit_next(sweep.study, sweep.launcher)


if __name__ == "__main__":
    run_command(main)
