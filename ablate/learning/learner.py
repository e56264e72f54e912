"""The Q-learning update. It has fixed shapes, draws nothing and reads nothing back, so a GPU can replay it."""

import numpy as np
import torch
from torch import Tensor

from ablate.config import Config
from ablate.learning.heads.head import Head
from ablate.learning.outputs import Outputs
from ablate.learning.targets import Target
from ablate.learning.transition import Transition
from ablate.networks.q_function import QFunction
from ablate.optimizers.optimizer import Optimizer
from ablate.state import State


class Learner:
    def __init__(
        self, config: Config, online: QFunction, target: Target, head: Head, optimizer: Optimizer
    ) -> None:
        self._config, self.online, self.target = config, online, target
        self.head, self.optimizer = head, optimizer
        self._losses = online.weights.new_zeros(len(online.weights), config.samples_per_update).double()

    def update(self, batch: Transition, noise: Tensor | None = None) -> Tensor:
        """One step of gradient descent on a minibatch. Returns each transition's error."""
        config, networks = self._config, (self.online, self.target.q)
        outputs = Outputs(networks, self.head.q_values, batch, noise, config.target.gradient)
        losses, errors = self.head.loss(batch, outputs)
        weight = batch.weight / config.samples_per_update if config.loss_reduction == "mean" else batch.weight
        self.optimizer.minimise((weight * losses).sum())
        self.target.after_update()
        self._losses += losses.detach()
        return errors

    def loss_totals(self) -> np.ndarray:
        """Each member's loss for one transition, summed over all updates so far."""
        return np.add.reduce(self._losses.numpy(force=True), axis=1) / self._losses.shape[1]

    def state(self, member: int) -> State:
        return {
            "online": self.online.state(member),
            "target": None if self.target.q is self.online else self.target.q.state(member),
            "optimizer": self.optimizer.state(member),
            "losses": self._losses[member].cpu().numpy(),
        }

    def restore(self, member: int, state: State) -> None:
        self.online.restore(member, state["online"])
        if self.target.q is not self.online:
            self.target.q.restore(member, state["target"])
        self.optimizer.restore(member, state["optimizer"])
        self._losses[member] = torch.from_numpy(state["losses"])
