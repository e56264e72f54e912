"""The threads, memory and disk that a job needs."""

from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from math import ceil

import numpy as np

from ablate.config import Config, Env
from ablate.envs import make_game
from ablate.envs.game import Spec
from ablate.envs.lanes import evaluation_width
from ablate.networks.geometry import Architecture
from ablate.replay.frames import Codec, is_compressed
from ablate.sweeps.prepare import spec_of
from ablate.training.keeping import kept_bytes

# Python, torch and Numba, once imported. PyPI's torch for Linux also loads NVIDIA's libraries, GPU or not.
_LIBRARIES = 820e6 if find_spec("nvidia") else 400e6
_MINATAR_LIBRARIES = 145e6  # it imports seaborn
_CUDA_CONTEXT = 800e6  # with cuDNN's and cuBLAS's workspaces
_EMULATOR = 1.5e6
_BYTES_OBJECT = 56  # its header, its allocation and the pointer to it


def size_text(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{ceil(size / 1e6)} MB"


def threads_for(config: Config, spec: Spec, own_cores: int) -> int:
    if config.threads != "auto":
        return config.threads
    # A small network's operations are too short to share out.
    return max(1, own_cores) if spec.is_large else 1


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


def gpu_memory_needed(members: Sequence[Config]) -> int:
    """All but the replay, which stays on the host."""
    on_host = _LIBRARIES + len(members) * members[0].transitions_kept * transition_bytes(members[0])
    return int(_CUDA_CONTEXT + memory_needed(members) - on_host)


def disk_needed(config: Config) -> tuple[float, float]:
    """Estimates for one run, in bytes: of its checkpoint, and of what it leaves."""
    model = 4 * Architecture.of(config, spec_of(config)).parameter_count
    # Three saves exist while one is written. Each has the weights, the target and the optimiser's two averages.
    replay = config.transitions_kept * transition_bytes(config)
    saves, kept = 3 * 4 * model + replay, kept_bytes(config, spec_of(config), replay)
    return max(0, saves - kept), model + kept + 10e3 + 200 * config.steps / config.eval.every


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
