"""Sharing a machine's GPUs among its jobs."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ablate.config import Config
from ablate.errors import UsageError
from ablate.launching.resources import gpu_memory_needed, size_text
from ablate.learning.placement import wants_a_gpu
from ablate.sweeps.prepare import spec_of
from ablate.sweeps.study import Jobs


class Card(NamedTuple):
    number: int  # as in device=cuda:1
    memory: int  # free
    is_exclusive: bool = False  # it admits one process

    @property
    def name(self) -> str:
        """As CUDA_VISIBLE_DEVICES takes it."""
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        return visible.split(",")[self.number].strip() if visible else str(self.number)


def holds_a_gpu() -> bool:
    """Whether this process is in a SLURM job that was given one."""
    return any(os.environ.get(f"SLURM_{name}") for name in ("JOB_GPUS", "STEP_GPUS"))


def on_the_held_gpu(jobs: Jobs) -> Jobs:
    """A GPU from SLURM is paid for, so `auto` may not take the CPU there."""
    if not holds_a_gpu():
        return jobs
    return [
        [m.model_copy(update={"device": "cuda"}) if m.device == "auto" else m for m in job] for job in jobs
    ]


def check_held_gpu(config: Config) -> None:
    if holds_a_gpu() and config.device != "cpu":
        from ablate.learning.device import why_no_gpu

        if reason := why_no_gpu():
            raise UsageError(
                f"This job holds a GPU, but {reason}. Install a torch for that card, load its driver in "
                "hydra.launcher.setup, or ask SLURM for no GPU."
            )


def survey() -> list[Card]:
    """The cards that work. Its process keeps a context on every card."""
    import torch

    from ablate.learning.device import why_no_gpu

    cards = []
    for number in range(torch.cuda.device_count()):
        if not why_no_gpu(number):
            uuid = torch.cuda.get_device_properties(number).uuid
            cards.append(Card(number, torch.cuda.mem_get_info(number)[0], _is_exclusive(f"GPU-{uuid}")))
    return cards


def takes_a_card(job: Sequence[Config], cards: Sequence[Card]) -> bool:
    return bool(cards) and wants_a_gpu(job[0], spec_of(job[0]))


def _is_exclusive(uuid: str) -> bool:
    if not shutil.which("nvidia-smi"):
        return False
    asked = ["nvidia-smi", f"--id={uuid}", "--query-gpu=compute_mode", "--format=csv,noheader"]
    return "Exclusive" in subprocess.run(asked, capture_output=True, text=True).stdout


@dataclass(frozen=True)
class Seat:
    """A job's place on a card."""

    card: Card
    memory: int


def free_seat(job: Sequence[Config], cards: Sequence[Card], taken: Sequence[Seat]) -> Seat | None:
    """On the least busy card that has room. None means waiting for a job to end."""
    needed, (_, _, pinned) = gpu_memory_needed(job), job[0].device.partition(":")
    used = {card: [seat.memory for seat in taken if seat.card == card] for card in cards}
    allowed = [card for card in cards if not pinned or card.number == int(pinned)]
    if needed > (largest := max((card.memory for card in allowed), default=0)):
        raise UsageError(
            f"A job needs about {size_text(needed)} of GPU memory, and device={job[0].device} has "
            f"{size_text(largest)} free. Lower batch_size ({job[0].batch_size:,}), or use another device."
        )
    roomy = [c for c in allowed if sum(used[c]) + needed <= c.memory and not (c.is_exclusive and used[c])]
    return Seat(min(roomy, key=lambda card: len(used[card])), needed) if roomy else None


def seats_for(jobs: Jobs, cards: Sequence[Card], most: int) -> int:
    """How many of them can start at once. A job that no card can hold is refused."""
    taken: list[Seat] = []
    for job in jobs:
        if (seat := free_seat(job, cards, taken)) and len(taken) < most:
            taken.append(seat)
    return len(taken)
