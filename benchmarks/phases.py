"""Where a run's CPU time goes, what each optional part costs, and what the hardware allows.

python benchmarks/phases.py ["OVERRIDES" ...]
"""

import shlex
import sys
import time
from collections import Counter
from contextlib import ExitStack
from tempfile import TemporaryDirectory
from unittest.mock import patch

import ale_py
import numpy as np
import torch

from ablate.envs.lanes import Lanes
from ablate.learning.agent import Agent
from ablate.learning.device import set_up_process
from ablate.learning.learner import Learner
from ablate.replay.memory import Memory
from ablate.storage.records import Record
from ablate.sweeps.sweep import read_sweep
from ablate.training.cohort import Cohort
from ablate.training.diagnostics import Diagnostics
from ablate.training.evaluation import Overestimation
from ablate.training.loop import train

PHASES = {
    "game": [(Lanes, "start"), (Lanes, "finish")],
    "act": [(Agent, "act")],
    "memory": [(Memory, "add"), (Memory, "read")],
    "sample": [(Agent, "learn")],
    "labels": [(Learner, "next_values")],
    "update": [(Learner, "update")],
    "evaluation": [(Cohort, "evaluate")],
    "diagnostics": [(Diagnostics, "_labels"), (Diagnostics, "_batch_similarity"), (Overestimation, "add")],
}
STEADY = "learn_start=100 epsilon.start=0.1 epsilon.end=0.1 eval.every=1e9 eval.steps=1 eval.held_out=32"
ATARI = f"env=atari {STEADY} env.max_episode_steps=100"
MINATAR = f"env=minatar {STEADY} env.max_episode_steps=100 seed=[0,1,2,3,4] steps=2100"
LINES = {
    "Atari conv": f"{ATARI} steps=1700",
    "Atari conv, `replay=prioritized`": f"{ATARI} steps=1700 replay=prioritized",
    "Atari conv, `double=on`": f"{ATARI} steps=1700 double=on",
    "Atari conv, bf16": f"{ATARI} steps=1700 precision=bf16",
    "Atari conv, `replay=off`": f"{ATARI} steps=3300 replay=off",
    "Atari linear": f"{ATARI} steps=6500 q=linear",
    "MinAtar, cohort of 5": MINATAR,
    "MinAtar, cohort of 5, `replay=prioritized`": f"{MINATAR} replay=prioritized",
    "MinAtar, cohort of 5, `double=on`": f"{MINATAR} double=on",
    "CartPole, with evaluation": "env=gym steps=15000",
    "catch, with evaluation": "env=catch",
}
WARM = 108  # steps that are not timed: the warm-up, and the first updates


class Clock:
    """Charges time to the innermost phase under way. What evaluation or a diagnostic calls is theirs."""

    def __init__(self) -> None:
        self.seconds, self._open, self._since = Counter(), ["other"], time.process_time()

    def charge(self) -> None:
        now = time.process_time()
        self.seconds[self._open[-1]] += now - self._since
        self._since = now

    def timed(self, phase, function):
        def call(*arguments):
            if self._open[-1] in ("evaluation", "diagnostics") and phase != "diagnostics":
                return function(*arguments)
            self.charge()
            self._open.append(phase)
            result = function(*arguments)
            self.charge()
            self._open.pop()
            return result

        return call


def profile(line: str) -> dict[str, float]:
    """Microseconds for each step of one member."""
    clock = Clock()
    with TemporaryDirectory() as out, ExitStack() as patches:
        for phase, methods in PHASES.items():
            for owner, name in methods:
                patches.enter_context(patch.object(owner, name, clock.timed(phase, getattr(owner, name))))
        (members,) = read_sweep([*shlex.split(line), f"out={out}"]).jobs
        records = [Record(member, "cpu") for member in members]
        for record in records:
            record.folder.mkdir(parents=True)
        cohort = Cohort(records, torch.device("cpu"))
        with np.errstate(all="ignore"):
            train(cohort, lambda: cohort.step == WARM and (clock.charge(), clock.seconds.clear()))
    steps = (members[0].steps - WARM) * len(members)
    if members[0].eval.steps == 1:
        del clock.seconds["evaluation"]
    return {phase: 1e6 * clock.seconds[phase] / steps for phase in (*PHASES, "other")}


def fastest(work, repeats: int = 10) -> float:
    def once() -> float:
        began = time.process_time()
        work()
        return time.process_time() - began

    return min(once() for _ in range(repeats))


def show_limits() -> None:
    for dtype in (torch.float32, torch.bfloat16):
        x = torch.randn(32, 64, 18, 18).to(dtype=dtype, memory_format=torch.channels_last)
        w = torch.randn(64, 64, 3, 3).to(dtype=dtype, memory_format=torch.channels_last)
        seconds = fastest(lambda x=x, w=w: torch.conv2d(x, w))
        print(f"a large convolution in {dtype}: {2 * 32 * 16 * 16 * w.numel() / seconds / 1e9:.0f} GFLOP/s")
    ale = ale_py.ALEInterface()
    ale.loadROM(ale_py.roms.get_rom_path("breakout"))
    actions = np.random.default_rng(0).choice(ale.getMinimalActionSet(), 100).repeat(4).tolist()
    seconds = fastest(lambda: ale.reset_game() or [ale.act(action) for action in actions]) - fastest(
        ale.reset_game
    )
    print(f"the bare emulator on Breakout: {seconds * 1e4:.0f} µs a step")


def main() -> None:
    set_up_process(torch.device("cpu"), 1)
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    print(f"| µs a step | {' | '.join(PHASES)} | other | all |\n{'|---' * (len(PHASES) + 3)}|")
    for name, line in ({line: line for line in sys.argv[1:]} or LINES).items():
        phases = profile(line)
        cells = [f"{value:,.{1 if value < 10 else 0}f}" for value in (*phases.values(), sum(phases.values()))]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    show_limits()


if __name__ == "__main__":
    main()
