"""Where a run's CPU time goes, what each part costs beside the plain agent, and what the hardware allows.

python benchmarks/phases.py [--parts | "OVERRIDES" ...]
"""

import os
import shlex
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

import ale_py
import numpy as np
import torch
from speed import ATARI, CARTPOLE, LATER_PARTS, MINATAR, RAINBOW, seeds
from timing import ONE_CORE, STEADY

from ablate.envs.lanes import Lanes
from ablate.kernels import passes
from ablate.kernels.optimizer import CompiledOptimizer
from ablate.learning.agent import Agent
from ablate.learning.device import set_up_process
from ablate.replay.memory import Memory
from ablate.storage.records import Record
from ablate.sweeps.sweep import read_sweep
from ablate.training.cohort import Cohort
from ablate.training.diagnostics import Diagnostics
from ablate.training.loop import train

PHASES = {
    "game": [(Lanes, "finish")],
    "act": [(Agent, "act")],
    "memory": [(Memory, "add"), (Memory, "read")],
    "forward": [(passes, "forward")],
    "backward": [(passes, "backward")],
    "optimiser": [(CompiledOptimizer, "_step_on_host")],
    "loss": [(Agent, "learn_from_batch")],
    "diagnostics": [(Diagnostics, "_labels"), (Diagnostics, "_batch_similarity")],
}
GAMES = {
    "CartPole, 32 seeds": f"{CARTPOLE} {seeds(32)}",
    "MinAtar, 5 seeds": f"{MINATAR} {seeds(5)}",
    "Atari": ATARI,
}
LINES = GAMES | {
    "CartPole, one run": CARTPOLE,
    "Atari, Enduro": f"{ATARI} game=enduro",
    "Atari, `replay=off`": f"{ATARI} replay=off",
    "Atari, linear": f"{ATARI} q=linear",
}
PARTS = ["replay=off", *LATER_PARTS, "q=own"]
OWN_NETWORK = """
from ablate.networks.definition import QNetwork
from ablate.networks.geometry import Architecture
import torch
class Own(torch.nn.Module):
    def __init__(self, shape, actions):
        super().__init__()
        sizes = {1: ((), (64, 64)), 10: ([(16, 3, 1)], (128,)), 84: ([(32, 8, 4), (64, 4, 2), (64, 3, 1)], (512,))}
        self.layers = QNetwork(Architecture(shape, actions, *sizes[shape[-1] if len(shape) > 1 else 1]))
    def forward(self, states):
        return self.layers(states)
"""


class _Enough(Exception):
    pass


class Running:
    """A cohort in training, that goes on a little at a time."""

    def __init__(self, line: str, out: str) -> None:
        jobs = read_sweep(
            shlex.split(f"{ONE_CORE} {STEADY} steps=1e9 env.max_episode_steps=50 {line} out={out}")
        ).jobs
        records = [Record(member, "cpu") for job in jobs for member in job]
        for record in records:
            record.folder.mkdir(parents=True, exist_ok=True)
        self.cohort = Cohort(records, torch.device("cpu"))
        self.go_on(0, steps=144)  # past the warm-up and the first updates

    def go_on(self, seconds: float, steps: int = 16) -> float:
        """Returns the CPU microseconds of a member's step."""
        cohort, first, began = self.cohort, self.cohort.step, time.process_time()

        def pause() -> None:
            if cohort.step > first and cohort.step % steps == 0 and time.process_time() - began >= seconds:
                raise _Enough

        with suppress(_Enough), np.errstate(all="ignore"):
            train(cohort, pause, resumed=first > 0)
        return 1e6 * (time.process_time() - began) / (cohort.step - first) / len(cohort.members)


@contextmanager
def charging(seconds: Counter) -> Iterator[None]:
    """Charges time to the innermost phase under way. The forward pass of acting or a diagnostic is theirs."""
    under_way, since = ["other"], [time.perf_counter()]

    def charge() -> None:
        now = time.perf_counter()
        seconds[under_way[-1]] += now - since[0]
        since[0] = now

    def timed(phase, function):
        def call(*arguments):
            charge()
            under_way.append(under_way[-1] if under_way[-1] in ("act", "diagnostics") else phase)
            result = function(*arguments)
            charge()
            under_way.pop()
            return result

        return call

    with ExitStack() as patches:
        for phase, methods in PHASES.items():
            for owner, name in methods:
                patches.enter_context(patch.object(owner, name, timed(phase, getattr(owner, name))))
        yield


def show_phases(lines: dict[str, str]) -> None:
    print(f"| µs a step | {' | '.join(PHASES)} | other | all |\n|---{'|--:' * (len(PHASES) + 2)}|")
    for name, line in lines.items():
        seconds: Counter = Counter()
        with TemporaryDirectory() as out, charging(seconds):
            running = Running(line, out)
            seconds.clear()
            total = running.go_on(3)
        values = [total * seconds[phase] / seconds.total() for phase in (*PHASES, "other")] + [total]
        print(
            f"| {name} | {' | '.join(f'{value:,.{1 if value < 100 else 0}f}' for value in values)} |",
            flush=True,
        )


def show_parts() -> None:
    """Each part takes turns with the plain agent, so that the machine's drift cancels."""
    print(f"| time beside the plain agent's | {' | '.join(GAMES)} |\n|---{'|--:' * len(GAMES)}|")
    with TemporaryDirectory() as out:
        os.chdir(out)
        sys.path.insert(0, out)
        Path("conf/q").mkdir(parents=True)
        Path("conf/q/own.yaml").write_text("{name: own, cls: own.Own}")
        Path("own.py").write_text(OWN_NETWORK)
        for part in PARTS:
            ratios = []
            for line in GAMES.values():
                beside, running = Running(line, out), Running(f"{line} {part}", out)
                ratios.append(median(running.go_on(0.15) / beside.go_on(0.15) for _ in range(5)))
            name = {RAINBOW: "Rainbow", "q=own": "the same network as your own class"}.get(part, f"`{part}`")
            print(f"| {name} | {' | '.join(f'{ratio:.2f}' for ratio in ratios)} |", flush=True)


def fastest(work, repeats: int = 10) -> float:
    def once() -> float:
        began = time.process_time()
        work()
        return time.process_time() - began

    return min(once() for _ in range(repeats))


def show_limits() -> None:
    x, w = (
        torch.randn(*shape).to(memory_format=torch.channels_last)
        for shape in ((32, 64, 18, 18), (64, 64, 3, 3))
    )
    print(
        f"a large convolution: {2 * 32 * 16 * 16 * w.numel() / fastest(lambda: torch.conv2d(x, w)) / 1e9:.0f} GFLOP/s"
    )
    ale = ale_py.ALEInterface()
    ale.loadROM(ale_py.roms.get_rom_path("breakout"))
    actions = np.random.default_rng(0).choice(ale.getMinimalActionSet(), 100).repeat(4).tolist()
    seconds = fastest(lambda: ale.reset_game() or [ale.act(action) for action in actions])
    print(f"the bare emulator on Breakout: {(seconds - fastest(ale.reset_game)) * 1e4:.0f} µs a step")


def main() -> None:
    set_up_process(torch.device("cpu"), 1)
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    if sys.argv[1:] == ["--parts"]:
        show_parts()
    else:
        show_phases({line: line for line in sys.argv[1:]} or LINES)
        show_limits()


if __name__ == "__main__":
    main()
