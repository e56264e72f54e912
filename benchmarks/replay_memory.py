"""The memory that an Atari replay takes, and the time to read a batch from it as it fills.

python benchmarks/replay_memory.py [game ...]
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import psutil

from ablate.envs.lanes import Lanes
from ablate.replay.memory import Batch, Memory
from ablate.sweeps.sweep import read_sweep
from ablate.training.held_out import gather_held_out

GAMES = ("breakout", "enduro", "riverraid", "seaquest", "space_invaders")
PLAYED, CAPACITY, PIXELS = 100_000, 1_000_000, 84 * 84


def read_time(memory: Memory, stored: range) -> float:
    """Microseconds for a batch of 32."""
    batch = Batch(np.zeros((1, 32, 5, PIXELS), np.uint8), *np.zeros((4, 1, 32)))
    began = time.process_time()
    for steps in np.random.default_rng(0).integers(stored.start, stored.stop, (1000, 1, 32)):
        memory.read(steps, batch)
    return (time.process_time() - began) * 1e3


def measure(game: str) -> str:
    (members,) = read_sweep(["env=atari", f"game={game}"]).jobs
    games = Lanes(members)
    examples = gather_held_out(members, games)[:, :, -PIXELS:]
    games.reset("training")
    before, memory = psutil.Process().memory_info().rss, Memory(PLAYED, 4, examples, compress=True)
    memory.begin(games.frames)
    for actions in np.random.default_rng(0).integers(games.spec.actions, size=(PLAYED, 1), dtype=np.uint8):
        memory.add(games.step(actions))
    grown = psutil.Process().memory_info().rss - before
    # A full memory, of ten copies of what was played.
    full, played = Memory(CAPACITY, 4, examples, compress=True), memory.dump(0, range(PLAYED + 1))
    for start in range(0, CAPACITY, PLAYED):
        full.load(0, played | {"start": start})
    times = read_time(memory, range(1000)), read_time(full, full.stored)
    return f"| {game} | {grown / PLAYED * CAPACITY / 1e9:.2f} | {times[0]:.0f} | {times[1]:.0f} |"


if __name__ == "__main__":
    print("| game | GB for 1M transitions | µs to read a batch from 1k | from 1M |\n|---|---|---|---|")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh_processes:
        for line in fresh_processes.map(measure, sys.argv[1:] or GAMES):
            print(line, flush=True)
