"""From states to Q-values, and from Q-values to actions."""

import numpy as np
from numba import njit
from torch import Tensor

from ablate.learning.device import DeviceCall
from ablate.networks.base import Network
from ablate.networks.weights import Weights

_CHUNK = 32  # states at a time, which keeps a large network's activations in the cache


class QValues:
    """NumPy in and out: states [runs, n, values] to Q-values [runs, n, actions]."""

    def __init__(self, network: Network, weights: Weights, graph: bool = False) -> None:
        self._network, self._weights, self._graph = network, weights, graph
        self._calls: dict[int, DeviceCall] = {}

    def _forward(self, states: Tensor) -> Tensor:
        return self._network.forward(self._weights, self._network.inputs.states(states))

    def __call__(self, states: np.ndarray) -> np.ndarray:
        """The result may be overwritten by the next call."""
        count = states.shape[1]
        if count > _CHUNK:
            return np.hstack([self(states[:, at : at + _CHUNK]).copy() for at in range(0, count, _CHUNK)])
        if count not in self._calls:
            self._calls[count] = DeviceCall(self._forward, [states], self._weights.flat.device, self._graph)
        call = self._calls[count]
        call.arrays[0][:] = states  # the last call's result has been read, so its copy is done
        return call().cpu().numpy()


@njit(cache=True)
def epsilon_greedy(q: np.ndarray, draws: np.ndarray, epsilon: float) -> np.ndarray:
    """q: [runs, n, actions]; draws: [runs, n, 2] uniform. Ties are broken at random."""
    runs, count, actions = q.shape
    chosen = np.zeros((runs, count), np.int64)
    best = np.empty(actions, np.int64)
    for member in range(runs):
        for lane in range(count):
            explore, ties, highest = draws[member, lane, 0] < epsilon, 0, -np.inf
            for action in range(actions):
                value = 0.0 if explore else q[member, lane, action]
                if value > highest:
                    ties, highest = 0, value
                if value == highest:
                    best[ties] = action
                    ties += 1
            if ties:  # none if the member has diverged
                chosen[member, lane] = best[int(draws[member, lane, 1] * ties)]
    return chosen
