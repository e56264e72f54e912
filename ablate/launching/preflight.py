"""Checks of a whole sweep, made before its first job starts."""

import shutil
from collections.abc import Sequence
from functools import partial
from math import ceil
from pathlib import Path
from tempfile import TemporaryFile

from ablate.config import SWITCHES, Config
from ablate.envs import check_game
from ablate.errors import UsageError
from ablate.launching.machine import address_space, available_memory
from ablate.launching.notes import say_notes
from ablate.launching.processes import in_own_process
from ablate.launching.resources import memory_needed, size_text
from ablate.sweeps.prepare import spec_of

Job = Sequence[Config]


def memory_here() -> float:
    return min(available_memory(), address_space())


def check_sweep(jobs: Sequence[Job], memory: float, runs_here: bool, limit: str = "mem_gb") -> None:
    """`memory` is what one job may use, and on SLURM `limit` is the key that sets it.

    If the jobs run elsewhere, this machine's devices do not matter.
    """
    configs = list({job[0].model_dump_json(exclude={"seed", "lr"}): job[0] for job in jobs}.values())
    for out in {config.out for config in configs}:
        _check_writable(Path(out).expanduser())
    for config in configs:
        _check_memory(config, memory, None if runs_here else limit)
    for env, game in dict.fromkeys((config.env, config.game) for config in configs):
        check_game(env, game)
    if trials := [
        config for config in configs if _has_own_parts(config) or _names_a_device(config, runs_here)
    ]:
        # A context on a GPU lasts as long as its process, and would take room from the jobs.
        spare_the_gpu = runs_here and sum(map(len, jobs)) > 1 and shutil.which("nvidia-smi")
        if spare_the_gpu:
            in_own_process(partial(_try, trials, runs_here))
        else:
            _try(trials, runs_here)
    say_notes(configs)


def _check_writable(out: Path) -> None:
    try:
        nearest = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
        TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise UsageError(f"out={out} cannot be written ({error.strerror}). Choose another folder.") from None


def _check_memory(config: Config, memory: float, limit: str | None) -> None:
    """Of one run, since a cohort that does not fit is split."""
    if (needed := memory_needed([config])) > memory:
        mends = {None: "Lower", "mem_gb": f"Set hydra.launcher.mem_gb={ceil(needed / 2**30)} or more, lower"}
        mend = mends.get(limit, f"Raise hydra.launcher.{limit}, lower")
        raise UsageError(
            f"A run needs about {size_text(needed)} of memory, and {size_text(memory)} is available. {mend} "
            f"replay.capacity ({config.replay.capacity:,}) or batch_size ({config.batch_size:,})."
        )


def _has_own_parts(config: Config) -> bool:
    return any(getattr(getattr(config, switch), "cls", None) for switch in SWITCHES)


def _names_a_device(config: Config, runs_here: bool) -> bool:
    return config.device not in ("auto", "cpu") and (runs_here or not config.device.startswith("cuda"))


def _try(configs: Sequence[Config], runs_here: bool) -> None:
    from ablate.learning.device import choose_device  # torch takes a second to import
    from ablate.learning.trial import try_own_parts

    for config in configs:
        if _names_a_device(config, runs_here):
            choose_device(config, spec_of(config))
        if _has_own_parts(config):
            try_own_parts(
                config if runs_here else config.model_copy(update={"device": "cpu"}), spec_of(config)
            )
