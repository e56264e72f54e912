"""From states to Q-values, for those who work in NumPy: acting, evaluation and diagnostics."""

from collections.abc import Callable
from functools import partial

import numpy as np
from torch import Tensor

from ablate.config import Config
from ablate.kernels import fastest_call
from ablate.learning.device import Staging
from ablate.networks.q_function import QFunction

_CHUNK = 32  # states at a time, which keeps a large network's activations in the cache


class QValues:
    """States [runs, n, values] to [runs, n, actions]: what `read_out` makes of the network's outputs."""

    def __init__(self, config: Config, q: QFunction, read_out: Callable[[Tensor], Tensor]) -> None:
        self._config, self._q, self._read_out = config, q, read_out
        self._calls: dict[tuple[int, bool], tuple[Staging, Callable[[], Tensor]]] = {}

    def __call__(self, states: np.ndarray, noise: np.ndarray | None = None) -> np.ndarray:
        count = states.shape[1]
        if count > _CHUNK:
            return np.hstack([self(states[:, at : at + _CHUNK], noise) for at in range(0, count, _CHUNK)])
        if (key := (count, noise is None)) not in self._calls:
            staging = Staging([states] if noise is None else [states, noise], self._q.weights.device)
            # No method of this object: a cycle would leave its graphs to be freed during another's capture.
            forward = partial(_forward, self._q, self._read_out, *staging.tensors)
            self._calls[key] = staging, fastest_call(forward, self._config, self._q.weights.device)
        staging, call = self._calls[key]
        staging.arrays[0][:] = states  # the last call's result has been read, so its copy is done
        if noise is not None:
            staging.arrays[1][:] = noise
        staging.send()
        return call().cpu().numpy().copy()


def _forward(q: QFunction, read_out: Callable[[Tensor], Tensor], *inputs: Tensor) -> Tensor:
    return read_out(q(*inputs))  # type: ignore[arg-type]
