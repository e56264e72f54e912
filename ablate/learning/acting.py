"""From states to Q-values, for those who work in NumPy: acting, evaluation and diagnostics."""

from collections.abc import Callable
from functools import partial

import numpy as np
from torch import Tensor

from ablate.learning.device import Graphed, Staging
from ablate.networks.q_function import QFunction

_CHUNK = 32  # states at a time, which keeps a large network's activations in the cache


class QValues:
    """States [runs, n, values] to [runs, n, actions]: what `read_out` makes of the network's outputs."""

    def __init__(self, q: QFunction, read_out: Callable[[Tensor], Tensor], graph: bool = False) -> None:
        self._q, self._read_out, self._graph = q, read_out, graph
        self._calls: dict[tuple[int, bool], tuple[Staging, Graphed]] = {}

    def __call__(self, states: np.ndarray, noise: np.ndarray | None = None) -> np.ndarray:
        count, inputs = states.shape[1], [states] if noise is None else [states, noise]
        if count > _CHUNK:
            return np.hstack([self(states[:, at : at + _CHUNK], noise) for at in range(0, count, _CHUNK)])
        if (key := (count, noise is None)) not in self._calls:
            staging = Staging(inputs, self._q.weights.device)
            # No method of this object: a cycle would leave its graphs to be freed during another's capture.
            forward = partial(_forward, self._q, self._read_out, *staging.tensors)
            self._calls[key] = staging, Graphed(forward, self._graph and self._q.weights.is_cuda)
        staging, call = self._calls[key]
        for array, values in zip(staging.arrays, inputs, strict=True):
            array[:] = values  # the last call's result has been read, so its copy is done
        staging.send()
        return call().numpy(force=True)


def _forward(q: QFunction, read_out: Callable[[Tensor], Tensor], *inputs: Tensor) -> Tensor:
    return read_out(q(*inputs))  # type: ignore[arg-type]
