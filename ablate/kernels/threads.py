"""Sharing a cohort's members among a job's threads. Each member is computed whole by one, so no bit changes."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise

import torch

_WORTH_A_THREAD = 1_000_000  # weights of one member; with fewer, waking a thread takes longer than it saves


def shares(runs: int, threads: int, weights: int) -> list[tuple[int, int]]:
    """The first member of each thread, and the one after its last."""
    count = min(runs, threads) if weights >= _WORTH_A_THREAD else 1
    return list(pairwise(runs * index // count for index in range(count + 1)))


def side_by_side(function: Callable[..., None], calls: Sequence[tuple]) -> None:
    """Call it with each tuple of arguments."""
    if len(calls) == 1:
        return function(*calls[0])
    others = [_pool(len(calls) - 1).submit(function, *arguments) for arguments in calls[1:]]
    function(*calls[0])
    for other in others:
        other.result()


@cache
def _pool(size: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size, initializer=torch.set_flush_denormal, initargs=(True,))  # as the main one
