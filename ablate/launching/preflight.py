"""Checks of a whole sweep, made before its first job starts."""

from collections.abc import Sequence
from math import ceil
from pathlib import Path
from tempfile import TemporaryFile

from ablate.config import SWITCHES, Config
from ablate.errors import UsageError
from ablate.launching.resources import memory_needed, size_text
from ablate.progress import say
from ablate.sweeps.prepare import spec_of

Job = Sequence[Config]


def check_sweep(jobs: Sequence[Job], memory: float, runs_here: bool) -> None:
    """`memory` is what one job may use. If the jobs run elsewhere, this machine's devices do not matter."""
    for job in jobs:
        _check_writable(Path(job[0].out).expanduser())
        _check_memory(job, memory, runs_here)
        _try_own_classes(job[0], runs_here)
        if job[0].device not in ("auto", "cpu") and (runs_here or not job[0].device.startswith("cuda")):
            from ablate.learning.device import choose_device

            choose_device(job[0], spec_of(job[0]))
    for note in dict.fromkeys(note for job in jobs for note in _notes(job[0])):
        say(f"Note: {note}", error=True)


def _check_writable(out: Path) -> None:
    try:
        nearest = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
        TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise UsageError(f"out={out} cannot be written ({error.strerror}). Choose another folder.") from None


def _check_memory(job: Job, memory: float, runs_here: bool) -> None:
    if (needed := memory_needed(job)) > memory:
        config = job[0]
        runs = "1 run needs" if len(job) == 1 else f"{len(job)} runs in one cohort need"
        split = ", or train fewer together (seed=0,1 instead of 'seed=[0,1]')" if len(job) > 1 else ""
        mend = "Lower" if runs_here else f"Set hydra.launcher.mem_gb={ceil(needed / 2**30)} or more, lower"
        raise UsageError(
            f"{runs} about {size_text(needed)} of memory, and {size_text(memory)} is available. {mend} "
            f"replay.capacity ({config.replay.capacity:,}) or batch_size ({config.batch_size:,}){split}."
        )


def _try_own_classes(config: Config, runs_here: bool) -> None:
    if any(getattr(getattr(config, switch), "cls", None) for switch in SWITCHES):
        from ablate.learning.trial import try_own_parts  # torch takes a second to import

        try_own_parts(config if runs_here else config.model_copy(update={"device": "cpu"}), spec_of(config))


def _notes(config: Config) -> list[str]:
    double, target = config.double.name, config.target.name
    notes = {
        f"learn_start={config.learn_start} leaves no updates in steps={config.steps}, so nothing is learned.": (
            config.updates_by(config.steps) == 0
        ),
        "double=on target=off is the same algorithm as double=off target=off: one network chooses and values.": (
            double == "on" and "double" in config.unused
        ),
        f"target.gradient=true changes nothing with target={target}: the labels come from frozen weights.": (
            config.target.gradient and "target.gradient" in config.unused
        ),
        "precision=bf16 changes nothing with q=linear: the last layer always computes in fp32.": (
            (config.precision, config.q.name) == ("bf16", "linear")
        ),
    }
    return [note for note, applies in notes.items() if applies]
