"""Which runs train together. It is decided by what is quickest, and not by how the seeds were written."""

import math
import time
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise

from ablate.config import Config, Env
from ablate.envs import make_game
from ablate.launching.gpus import Card, takes_a_card
from ablate.launching.resources import gpu_memory_needed, memory_needed
from ablate.networks.geometry import Architecture
from ablate.sweeps.prepare import spec_of
from ablate.sweeps.study import Jobs

# Rough figures for one core. They decide only how the work is cut, and how jobs weigh in the time left.
_STEP_OVERHEAD_S = 2.5e-4  # what a cohort's members share
_FLOPS = 8e10
_WEIGHT_UPDATE_S = 7e-10  # for each weight, whatever the batch
_CHEAP_STEP_S = 5e-6
_LEAST_WORK_S, _ENOUGH_WORK_S = 1e-4, 3e-3  # in a cohort's step: to be worth a core, and to hide the overhead
_MOST_PACKED = 64  # beyond this the members' weights no longer fit the cache
_MOST_ON_A_GPU = 8  # on large images


@dataclass
class _Group:
    """Runs that differ only in seed and learning rate."""

    members: list[Config]
    pieces: int = 1

    @cached_property
    def each_s(self) -> float:
        return step_seconds(self.members[0])

    @property
    def can_split(self) -> bool:
        smaller = len(self.members) // (self.pieces + 1)
        return smaller > 0 and smaller * self.each_s >= _LEAST_WORK_S

    def cut(self) -> list[list[Config]]:
        count = len(self.members)
        ends = [-(-count * piece // self.pieces) for piece in range(self.pieces + 1)]
        return [self.members[start:stop] for start, stop in pairwise(ends)]


def pack(
    jobs: Jobs, places: int = 1, memory: float = math.inf, insist: bool = False, cards: Sequence[Card] = ()
) -> list[list[Config]]:
    """Cohorts that keep `places` busy, fit `memory` side by side, and each fit one of `cards`.

    `insist` fills the places even where that costs more than it gains.
    """

    def is_too_large(members: list[Config]) -> bool:
        return memory_needed(members) > memory / places or (
            takes_a_card(members, cards) and gpu_memory_needed(members) > max(card.memory for card in cards)
        )

    alike = defaultdict(list)
    for number, job in enumerate(jobs):
        key = number if _is_better_apart(job, cards) else job[0].model_dump_json(exclude={"seed", "lr"})
        alike[key, job[0].cuda_graph].append(job)
    groups = [_group(same, is_too_large, takes_a_card(same[0], cards)) for same in alike.values()]
    for _ in range(-sum(group.pieces for group in groups) % places):
        busy = sum(group.pieces for group in groups) >= places
        able = [g for g in groups if g.can_split or (insist and not busy and g.pieces < len(g.members))]
        if able:
            max(able, key=lambda g: g.members[0].steps * g.each_s * len(g.members) / g.pieces).pieces += 1
    return [piece for group in groups for piece in group.cut()]


def _is_better_apart(job: Sequence[Config], cards: Sequence[Card]) -> bool:
    """On large images, a CPU trains a cohort no faster than its members in turn."""
    return spec_of(job[0]).is_large and not takes_a_card(job, cards)


def large_ones_apart(jobs: Jobs, cards: Sequence[Card]) -> list[list[Config]]:
    """For the cores of one machine: single runs share them more evenly, end sooner and need less memory."""
    return [
        piece
        for job in jobs
        for piece in ([[member] for member in job] if _is_better_apart(job, cards) else [job])
    ]


def _group(jobs: Jobs, is_too_large: Callable[[list[Config]], bool], on_gpu: bool) -> _Group:
    group = _Group([member for job in jobs for member in job])
    most = max(map(len, jobs))
    if on_gpu:
        most = _MOST_ON_A_GPU if spec_of(jobs[0][0]).is_large else _MOST_PACKED
    elif len(jobs) > 1:
        most = max(most, min(_MOST_PACKED, int(_ENOUGH_WORK_S / group.each_s)))
    if most > 1 and is_too_large(group.members[:most]):
        most = max(1, bisect_right(range(1, most), False, key=lambda n: is_too_large(group.members[:n])))
    group.pieces = -(-len(group.members) // most)
    return group


def share_of_a_step_s(job: Sequence[Config]) -> float:
    """What one run's step costs in this cohort."""
    return step_seconds(job[0]) + _STEP_OVERHEAD_S / len(job)


def step_seconds(config: Config) -> float:
    """What one more member adds to a step of its cohort."""
    network = Architecture.of(config, spec_of(config))
    forward = 2 * network.multiplications / _FLOPS
    # Two forward passes, and a backward one that costs as much as both.
    update = 4 * forward * config.samples_per_update + _WEIGHT_UPDATE_S * network.parameter_count
    playing = _playing_seconds(config.env, config.game) if config.env.name == "gym" else _CHEAP_STEP_S
    return playing + forward + update / config.update_every


@cache
def _playing_seconds(env: Env, name: str) -> float:
    """A user's environment may take far longer than the network."""
    times = []
    with suppress(Exception):  # its job will say what is wrong with it
        (game := make_game(env, name)).reset(0)
        for _ in range(5):
            began = time.perf_counter()
            *_, terminated, truncated = game.step(0)
            times.append(time.perf_counter() - began)
            if terminated or truncated:
                game.reset(None)
    return min(times, default=_CHEAP_STEP_S)
