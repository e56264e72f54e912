"""The memory's ring of all but the frames, [runs, slots], and the n-step return (Hessel et al. 2018)."""

from typing import Any

import numpy as np
from numba import njit

TRANSITION = np.dtype(
    [
        ("reward", np.float32),
        ("action", np.uint16),
        ("depth", np.uint8),  # how many earlier frames of the stack belong to this episode
        ("terminal", np.bool_),
        ("ended", np.bool_),
        ("cut", np.bool_),  # ended by a time limit: the frame after it is kept apart
    ],
    align=True,
)


@njit(cache=True)
def enter(table: Any, count: int, history: int, actions: Any, rewards: Any, terminals: Any) -> None:
    """Each lane's transition, as if no episode had ended."""
    runs, slots = table.shape
    actors = len(actions) // runs
    for lane in range(len(actions)):
        member, actor = divmod(lane, actors)
        entry, following = (
            table[member, (count + actor) % slots],
            table[member, (count + actors + actor) % slots],
        )
        entry.action, entry.reward, entry.terminal = actions[lane], rewards[lane], terminals[lane]
        entry.ended = entry.cut = False
        following.depth = min(entry.depth + 1, history - 1)


@njit(cache=True)
def look_up(
    table: Any,
    numbers: np.ndarray,
    settings: Any,
    actions: np.ndarray,
    rewards: np.ndarray,
    discounts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Fills the last three. Returns the slots of the frames, and (member, index, number) of each cut reached."""
    (count, actors, history, frames, n_step, gamma), (runs, size), slots = (
        settings,
        numbers.shape,
        table.shape[1],
    )
    blank, places = slots, np.empty((runs, size, frames), np.int64)
    cuts, cut_count = np.empty((runs * size, 3), np.int64), 0
    firsts = np.empty(size, np.int64)
    for member in range(runs):
        for index in range(size):  # a loop of its own, in which the cache misses overlap
            firsts[index] = numbers[member, index] % slots
            actions[member, index] = table[member, firsts[index]].action
        for index in range(size):
            number = numbers[member, index]
            first = last = firsts[index]
            entry = table[member, first]
            reward, discount = np.float64(entry.reward), gamma
            for _ in range(n_step - 1):
                if entry.terminal or entry.ended or number + actors >= count:
                    break
                number, last = number + actors, _wrapped(last + actors, slots)
                entry = table[member, last]
                reward, discount = reward + discount * entry.reward, discount * gamma
            rewards[member, index], discounts[member, index] = reward, 0 if entry.terminal else discount

            for back in range(history):
                is_seen = back <= table[member, first].depth
                places[member, index, history - 1 - back] = (
                    _wrapped(first - back * actors, slots) if is_seen else blank
                )
            for back in range(frames - history - 1):
                is_seen = back <= entry.depth
                places[member, index, frames - 2 - back] = (
                    _wrapped(last - back * actors, slots) if is_seen else blank
                )
            places[member, index, frames - 1] = blank if entry.ended else _wrapped(last + actors, slots)
            if entry.cut:
                cuts[cut_count, 0], cuts[cut_count, 1], cuts[cut_count, 2] = member, index, number
                cut_count += 1
    return places, cuts[:cut_count]


@njit(cache=True)
def _wrapped(slot: int, slots: int) -> int:
    return slot + slots * ((slot < 0) - (slot >= slots))  # quicker than a division
