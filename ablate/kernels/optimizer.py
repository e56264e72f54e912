"""The optimisers' rules, compiled into one pass over the weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba.extending import overload, register_jitable

from ablate.config import Config
from ablate.kernels.compiling import kernel
from ablate.kernels.recording import run
from ablate.kernels.threads import shares, side_by_side
from ablate.networks.q_function import QFunction
from ablate.optimizers import rules
from ablate.optimizers.optimizer import Optimizer

_CONSTANTS = 7  # the most that a rule has

overload(rules.sqrt)(lambda x: lambda x: np.sqrt(x))


def _in_one_pass(rule: Any) -> Any:
    register_jitable(error_model="numpy")(rule)

    def step(members: Any, buffers: Any, rates: np.ndarray, share: float, values: np.ndarray) -> None:
        constants = values[0], values[1], values[2], values[3], values[4], values[5], values[6]
        for member in range(members[0], members[1]):
            weights, gradients = buffers[0][member], buffers[1][member]
            means, squares = buffers[2][member], buffers[3][member]
            rate = rates[member, 0] * np.float32(share)
            for i in range(len(weights)):
                direction, means[i], squares[i] = rule(gradients[i], means[i], squares[i], constants)
                weights[i] -= rate * direction

    return kernel(step)


_STEPS = {name: _in_one_pass(rule) for name, rule in rules.RULES.items()}


class CompiledOptimizer(Optimizer):
    def __init__(self, members: Sequence[Config], online: QFunction, threads: int = 1) -> None:
        super().__init__(members, online)
        self._buffers = tuple(t.numpy() for t in (self._weights, self._gradients, self._means, self._squares))
        self._shares = shares(len(members), threads, online.network.size)
        self._host_rates, self._host_updates = self._rates.numpy(), self._updates.numpy()
        self._compiled, self._constants = (
            _STEPS[self._config.optimizer.name],
            np.zeros(_CONSTANTS, np.float32),
        )

    def _step(self) -> None:
        run(self._step_on_host)

    def _step_on_host(self) -> None:
        self._host_updates[()] = update = float(self._host_updates) + 1
        constants = rules.constants_at(self._config, update)
        self._constants[: len(constants)] = constants
        arguments = self._buffers, self._host_rates, self._share_of_rate(update), self._constants
        side_by_side(self._compiled, [(members, *arguments) for members in self._shares])
