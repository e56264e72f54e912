"""What checkpoints cost: python benchmarks/checkpoints.py

The Atari replay is filled without learning, by repeating the transitions of one stretch of random play.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import torch

from ablate.config import Config
from ablate.launching.job import run_job
from ablate.storage.identity import run_folder
from ablate.storage.records import Record
from ablate.sweeps.sweep import read_sweep
from ablate.training.checkpoint import Checkpoints
from ablate.training.cohort import Cohort
from ablate.training.loop import train
from ablate.training.saves import next_to_train
from ablate.training.supervisor import Supervisor

PLAYED = 9_000  # nearly the most that a resume replays, as a game is reseeded after 10,000 steps
BETWEEN_SAVES = 90_000  # 300 steps a second


def members_of(line: str, out: str) -> list[Config]:
    return read_sweep([*line.split(), "device=cpu", "threads=1", f"out={out}"]).jobs[0]


def timed(call: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    call()
    return time.perf_counter() - wall, time.process_time() - cpu


def show(what: str, seconds: tuple[float, float]) -> None:
    print(f"  {what}: {seconds[0]:.2f} s ({seconds[1]:.2f} s of CPU)", flush=True)


def full_replay(game: str, out: str) -> None:
    members = members_of(f"env=atari game={game} eval.steps=1", out)
    cohort = Cohort([Record(members[0], "cpu")], torch.device("cpu"))
    run_folder(members[0]).mkdir(parents=True)

    def pause() -> None:
        if cohort.step == PLAYED:
            raise StopIteration

    with suppress(StopIteration), np.errstate(all="ignore"):
        train(cohort, pause)
    memory, checkpoints = cohort.agent.memory, Checkpoints(cohort)
    stretch = memory.dump(0, memory.needed)
    while memory.count < memory.capacity + 2 * BETWEEN_SAVES:
        for _ in range(BETWEEN_SAVES // PLAYED):
            memory.load(0, stretch | {"start": memory.count})
        cohort.step = memory.count
        saving = timed(checkpoints.save)

    files = list(Path(out).rglob("*.npz"))
    print(
        f"{game}, {memory.capacity:,} transitions, {sum(p.stat().st_size for p in files) / 1e9:.2f} GB saved"
    )
    show(f"a save, {100 * saving[0] / members[0].checkpoint.every_s:.2f}% of the time between two", saving)
    for path in files:
        with path.open() as file:
            os.posix_fadvise(
                file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED
            )  # so that they are read from the disk
    name = next_to_train(members)[1]
    show("a resume", timed(lambda: Checkpoints(Cohort(cohort.records, torch.device("cpu"))).resume(name)))
    show("a save of the whole replay at once", timed(Checkpoints(cohort).save))


def short_cohort(line: str, out: str) -> None:
    """Everything that resuming needs of a running job: its saves, and the look between every two steps."""
    members, spent = members_of(line, out), [0.0]

    def counted(method: Callable[..., None]) -> Callable[..., None]:
        def call(self: object) -> None:
            before, began = spent[0], time.perf_counter()
            method(self)
            spent[0] = before + time.perf_counter() - began

        return call

    with (
        patch.object(Checkpoints, "save", counted(Checkpoints.save)),
        patch.object(Checkpoints, "save_last", counted(Checkpoints.save_last)),
        patch.object(Supervisor, "pause", counted(Supervisor.pause)),
    ):
        whole, _ = timed(lambda: run_job(members))
    print(f"{line}: {spent[0]:.2f} s of {whole:.1f} s, {100 * spent[0] / whole:.1f}%")


if __name__ == "__main__":
    for game in ("breakout", "seaquest"):
        with TemporaryDirectory(dir=".") as out:  # /tmp may be in memory
            full_replay(game, out)
    for q in ("conv", "linear"):
        with TemporaryDirectory(dir=".") as out:
            short_cohort(f"study=quick q={q} replay=on target=on", out)
