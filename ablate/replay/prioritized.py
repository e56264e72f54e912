"""Proportional prioritised replay (Schaul et al. 2016), on a sum tree for each member."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from ablate.config.parts import Replay
from ablate.replay.samplers import Sampler
from ablate.streams import Uniforms

PRIORITY_FLOOR = 1e-6  # so that a transition with no error can still be drawn


class Prioritized(Sampler):
    wants_errors = True
    saved = ("_trees", "_highest", "_known")

    def __init__(
        self,
        seeds: Sequence[int],
        batch_size: int,
        capacity: int,
        settings: Replay,
        updates: int,
        limit: float,
    ) -> None:
        """Errors are clipped to `limit`."""
        self._draws = Uniforms(seeds, "sampling", (batch_size,))
        self._settings, self._updates, self._limit = settings, updates, limit
        # Node i is the sum of nodes 2i and 2i + 1. Transition t is at capacity + t % capacity.
        self._trees = np.zeros((len(seeds), 2 * capacity))
        self._highest = np.ones(len(seeds))
        self._known = np.zeros(len(seeds), np.int64)

    def sample(self, stored: range, update: int, weights: np.ndarray) -> np.ndarray:
        beta = self._settings.beta + (1 - self._settings.beta) * update / self._updates
        draws = self._draws.at(update)
        return _sample(
            self._trees, self._highest, self._known, stored.start, stored.stop, draws, beta, weights
        )

    def feedback(self, steps: np.ndarray, errors: np.ndarray) -> None:
        _reprioritise(
            self._trees, self._highest, steps, np.minimum(errors, self._limit), self._settings.alpha
        )


@njit(cache=True)
def _set(tree: np.ndarray, step: int, priority: float) -> None:
    node = len(tree) // 2 + step % (len(tree) // 2)
    tree[node] = priority
    while node > 1:
        node //= 2
        tree[node] = tree[2 * node] + tree[2 * node + 1]  # adding differences would let rounding build up


@njit(cache=True)
def _sample(
    trees: np.ndarray,
    highest: np.ndarray,
    known: np.ndarray,
    start: int,
    stop: int,
    draws: np.ndarray,
    beta: float,
    weights: np.ndarray,
) -> np.ndarray:
    runs, batch = draws.shape
    capacity = trees.shape[1] // 2
    steps, priorities = np.empty((runs, batch), np.int64), np.empty(batch)
    for member in range(runs):
        tree = trees[member]
        for step in range(max(start, known[member]), stop):
            _set(tree, step, highest[member])
        known[member] = stop
        lowest = np.inf
        for index in range(batch):
            # One draw from each of `batch` equal parts of the total.
            mass, node = (index + draws[member, index]) / batch * tree[1], 1
            while node < capacity:
                node *= 2
                if mass >= tree[node] and tree[node + 1] > 0:
                    mass -= tree[node]
                    node += 1
            steps[member, index] = start + (node - start) % capacity
            priorities[index] = tree[node]
            lowest = min(lowest, tree[node])
        for index in range(batch):
            weights[member, index] = (lowest / priorities[index]) ** beta
    return steps


@njit(cache=True)
def _reprioritise(
    trees: np.ndarray, highest: np.ndarray, steps: np.ndarray, errors: np.ndarray, alpha: float
) -> None:
    for member in range(steps.shape[0]):
        for index in range(steps.shape[1]):
            if np.isfinite(errors[member, index]):
                priority = (errors[member, index] + PRIORITY_FLOOR) ** alpha
                _set(trees[member], steps[member, index], priority)
                highest[member] = max(highest[member], priority)
