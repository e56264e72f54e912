"""The memory that an Atari replay takes, and the time to read a batch from it as it fills.

python benchmarks/replay_memory.py [game ...]
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import psutil

from ablate.envs.lanes import Lanes
from ablate.replay.memory import Memory
from ablate.sweeps.sweep import read_sweep
from ablate.training.held_out import gather_held_out

GAMES = ("breakout", "enduro", "riverraid", "seaquest", "space_invaders")
PLAYED, CAPACITY, PIXELS = 100_000, 1_000_000, 84 * 84


def read_time(memory: Memory, stored: range) -> float:
    """Microseconds for a batch of 32."""
    batch = memory.blank_batch(32)
    memory.read(np.full((1, 32), stored.start), batch)
    began = time.process_time()
    for steps in np.random.default_rng(0).integers(stored.start, stored.stop, (1000, 1, 32)):
        memory.read(steps, batch)
    return (time.process_time() - began) * 1e3


def measure(game: str) -> str:
    (members,) = read_sweep(["env=atari", f"game={game}"]).jobs
    games = Lanes(members)
    examples = gather_held_out(members, games).states[:, :, -PIXELS:]
    games.reset("training")
    warm = Memory(members[0].model_copy(update={"steps": 2}), games.spec, examples)
    warm.add(games.step(np.zeros(1, np.int64)))  # so that compiled code is loaded, and not counted
    before = psutil.Process().memory_info().rss
    memory = Memory(members[0].model_copy(update={"steps": PLAYED}), games.spec, examples)
    memory.see(games.frames, None)
    for actions in np.random.default_rng(0).integers(games.spec.actions, size=(PLAYED, 1)):
        memory.add(games.step(actions))
    grown = psutil.Process().memory_info().rss - before
    # A full memory, of ten copies of what was played.
    full, played = Memory(members[0], games.spec, examples), memory.dump(0, range(PLAYED + 1))
    for start in range(0, CAPACITY, PLAYED):
        full.load(0, played | {"start": start})
    times = read_time(memory, range(1000)), read_time(full, full.stored)
    return f"| {game} | {grown / PLAYED * CAPACITY / 1e9:.2f} | {times[0]:.0f} | {times[1]:.0f} |"


if __name__ == "__main__":
    print("| game | GB for 1M transitions | µs to read a batch from 1k | from 1M |\n|---|---|---|---|")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh_processes:
        for line in fresh_processes.map(measure, sys.argv[1:] or GAMES):
            print(line, flush=True)
