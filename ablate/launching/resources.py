"""The cores and memory that this process may use, and how much of them a job needs."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from math import ceil
from pathlib import Path

import numpy as np
import psutil

from ablate.config import Config, Env
from ablate.envs import make_game
from ablate.envs.game import Spec
from ablate.envs.lanes import evaluation_width
from ablate.networks.geometry import Architecture
from ablate.replay.frames import Codec, is_compressed
from ablate.sweeps.prepare import spec_of

_LIBRARIES = 400e6  # Python, torch and Numba, once imported
_MINATAR_LIBRARIES = 145e6  # it imports seaborn
_EMULATOR = 1.5e6
_BYTES_OBJECT = 56  # its header, its allocation and the pointer to it


def size_text(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{ceil(size / 1e6)} MB"


def allotted_cores() -> int:
    from joblib import cpu_count  # minds CPU affinity and cgroups

    return min(cpu_count(), int(os.environ.get("SLURM_CPUS_PER_TASK", cpu_count())))


def available_memory() -> int:
    return min(psutil.virtual_memory().available, allotted_memory())


def allotted_memory() -> int:
    limits = [psutil.virtual_memory().total]
    if megabytes := int(os.environ.get("SLURM_MEM_PER_NODE", 0)):
        limits.append(megabytes << 20)
    with suppress(OSError):
        own = Path("/proc/self/cgroup").read_text().rpartition("::")[2].strip()
        for group in (Path(own), *Path(own).parents):
            with suppress(OSError, ValueError):  # "max" means no limit
                limits.append(int(Path(f"/sys/fs/cgroup{group}/memory.max").read_text()))
    return min(limits)


def share_machine(jobs: Sequence[Sequence[Config]], asked: int, memory: int) -> int:
    """How many of these jobs to run at once: as many as `asked`, or with -1 as the cores allow."""
    if len(jobs) < 2 or asked == 1:
        return 1
    threads = max(1 if job[0].threads == "auto" else job[0].threads for job in jobs)
    fitting = memory // max(map(memory_needed, jobs))
    return max(1, min(len(jobs), fitting, asked if asked > 0 else allotted_cores() // threads))


def threads_for(config: Config, spec: Spec, workers: int) -> int:
    if config.threads != "auto":
        return config.threads
    # A small network's operations are too short to share out.
    return max(1, allotted_cores() // workers) if spec.is_large else 1


def memory_needed(members: Sequence[Config]) -> int:
    """An estimate of a job's peak, in bytes."""
    config, spec = members[0], spec_of(members[0])
    assert config.history
    network = Architecture.of(config, spec)
    state_bytes = spec.frame_bytes * config.history
    replay = config.transitions_kept * transition_bytes(config)
    weights = 4 * 6 * network.parameter_count  # with target, optimiser and spares
    activations = 4 * 3 * network.activation_count + 2 * state_bytes + 16 * (config.head.atoms or 0) ** 2
    states = state_bytes * (config.eval.held_out + 2 * evaluation_width(config, spec))
    games = _EMULATOR * (config.actors + evaluation_width(config, spec)) * spec.is_large
    each = replay + weights + config.samples_per_update * activations + states + games
    return int(_LIBRARIES + _MINATAR_LIBRARIES * (config.env.name == "minatar") + len(members) * each)


def disk_needed(config: Config) -> tuple[float, float]:
    """Estimates for one run, in bytes: of its checkpoint, and of what it leaves."""
    spec = spec_of(config)
    model = 4 * Architecture.of(config, spec).parameter_count
    # Three saves exist while one is written. Each has the weights, the target and the optimiser's two averages.
    saves = 3 * 4 * model + config.transitions_kept * transition_bytes(config)
    return saves, model + 10e3 + 200 * config.steps / config.eval.every


def transition_bytes(config: Config) -> float:
    spec = spec_of(config)
    frame: float = spec.frame_bytes
    if is_compressed(config, spec):
        # Playing to find out takes a moment, which a small memory is not worth.
        worth_measuring = frame * config.transitions_kept > 50e6
        frame = _BYTES_OBJECT + (_compressed_bytes(config.env, config.game) if worth_measuring else frame)
    return frame + 12 + spec.actions * spec.masked + (16 if config.replay.name == "prioritized" else 0)


@cache
def _compressed_bytes(env: Env, name: str) -> float:
    """Without a dictionary: a good player soon sees frames unlike those in it."""
    game, codec, random = make_game(env, name), Codec(b""), np.random.default_rng(0)
    sizes = [len(codec.pack(game.reset(0)))]
    for action in random.integers(game.spec.actions, size=100).tolist():
        frame, _, _, terminated, truncated = game.step(action)
        sizes.append(len(codec.pack(game.reset(None) if terminated or truncated else frame)))
    return float(np.mean(sizes))
