"""A cohort's optimiser, with `grad_clip` and `lr_schedule`."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ablate.config import Config
from ablate.networks.q_function import QFunction
from ablate.optimizers.rules import RULES, constants_at
from ablate.state import State


class Optimizer:
    def __init__(self, members: Sequence[Config], online: QFunction) -> None:
        config = self._config = members[0]
        self._network, self._weights = online.network, online.weights
        self._gradients, self._means, self._squares = (self._network.zeros(len(members)) for _ in range(3))
        self._rates = torch.tensor([[member.lr] for member in members], device=self._weights.device)
        self._updates = torch.zeros((), dtype=torch.float64, device=self._weights.device)
        self._planned = max(1, config.updates_by(config.steps))

    def minimise(self, loss: Tensor) -> None:
        """One step. `loss` is the sum of the members' losses, so each gets the gradient of its own."""
        self._network.backward(loss, self._gradients)
        if limit := self._config.grad_clip:  # Pascanu et al. 2013
            norms = torch.linalg.vector_norm(self._gradients, dim=1, keepdim=True)
            self._gradients *= (limit / norms).clamp(max=1)
        self._step()

    def _share_of_rate(self, update: Any) -> Any:
        return 1 - (update - 1) / self._planned if self._config.lr_schedule == "linear" else 1.0

    def _step(self) -> None:
        self._updates += 1
        rule, constants = RULES[self._config.optimizer.name], constants_at(self._config, self._updates)
        direction, means, squares = rule(self._gradients, self._means, self._squares, constants)
        self._weights -= self._rates * self._share_of_rate(self._updates) * direction
        self._means.copy_(means)
        self._squares.copy_(squares)

    def state(self, member: int) -> State:
        return {
            "means": self._network.state(self._means[member]),
            "squares": self._network.state(self._squares[member]),
            "steps": int(self._updates),
        }

    def restore(self, member: int, state: State) -> None:
        self._network.restore(self._means[member], state["means"])
        self._network.restore(self._squares[member], state["squares"])
        self._updates.fill_(state["steps"])
