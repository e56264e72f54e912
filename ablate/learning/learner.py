"""The Q-learning update. It has fixed shapes, draws nothing and reads nothing back, so a GPU can replay it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ablate.config import Config
from ablate.learning.bootstrap import Rule
from ablate.learning.optimizers import Optimizer
from ablate.networks.base import Network
from ablate.networks.weights import Weights
from ablate.state import State


class Learner:
    def __init__(
        self, members: Sequence[Config], network: Network, online: Weights, target: Weights, rule: Rule
    ) -> None:
        """`target` may be `online` itself."""
        config = self._config = members[0]
        self.network, self.online, self.target, self._rule = network, online, target, rule
        self.optimizer = Optimizer(config, [member.lr for member in members], online)
        self._losses = torch.zeros(len(members), config.samples_per_update, device=online.flat.device)
        self._share = 1 / config.samples_per_update if config.loss_reduction == "mean" else 1.0
        self._needs_online = target is online or rule.uses_online
        self._label_gradients = online.zeros_like() if config.target.gradient and self._needs_online else None

    def next_values(self, next_states: Tensor, tape: list[Any] | None = None) -> tuple[Tensor, Tensor]:
        """The value to back up, and the online Q-values that went into it."""
        if self._needs_online:
            online = self.network.forward(self.online, next_states, tape)
            target = online if self.target is self.online else self.network.forward(self.target, next_states)
        else:
            online = target = self.network.forward(self.target, next_states)
        if tape is not None:
            online.requires_grad_()
        return self._rule.value(online, target), online

    def update(
        self, frames: Tensor, actions: Tensor, rewards: Tensor, continues: Tensor, weights: Tensor
    ) -> Tensor:
        """One step on a `Batch`. Returns the TD errors, clipped as the loss clips them."""
        gamma = self._config.gamma
        states, next_states = self.network.inputs.transitions(frames)
        label_tape: list[Any] | None = None if self._label_gradients is None else []
        next_values, next_q = self.next_values(next_states, label_tape)
        labels = torch.addcmul(rewards, continues, next_values.detach(), value=gamma)

        tape: list[Any] = []
        q = self.network.forward(self.online, states, tape)
        taken = actions.unsqueeze(2)
        errors = q.gather(2, taken).squeeze(2).sub_(labels)
        if self._config.loss == "huber":
            clipped, steepness = errors.clamp(-1, 1), self._share
            self._losses.addcmul_(clipped, errors).addcmul_(clipped, clipped, value=-0.5)
        else:
            clipped, steepness = errors, 2 * self._share
            self._losses.addcmul_(errors, errors)
        slopes = (clipped * weights).mul_(steepness)

        gradients = self.optimizer.gradients
        self.network.backward(self.online, tape, q.zero_().scatter_(2, taken, slopes.unsqueeze(2)), gradients)
        if self._label_gradients is not None and label_tape and next_values.requires_grad:
            (next_slopes,) = torch.autograd.grad(next_values, next_q, -gamma * continues * slopes)
            self.network.backward(self.online, label_tape, next_slopes, self._label_gradients)
            gradients.flat.add_(self._label_gradients.flat)
        self.optimizer.step()
        return clipped

    def copy_to_target(self) -> None:
        if self.target is not self.online:
            self.target.copy_from(self.online)

    def take_losses(self) -> np.ndarray:
        """Each member's loss for one transition, summed over the updates since the last call."""
        losses = self._losses.cpu().numpy().mean(1, dtype=np.float64)
        self._losses.zero_()
        return losses

    def state(self, member: int) -> State:
        return {
            "online": self.online.state(member),
            "target": None if self.target is self.online else self.target.state(member),
            "optimizer": self.optimizer.state(member),
            "losses": self._losses[member].cpu().numpy(),
        }

    def restore(self, member: int, state: State) -> None:
        self.online.restore(member, state["online"])
        if self.target is not self.online:
            self.target.restore(member, state["target"])
        self.optimizer.restore(member, state["optimizer"])
        self._losses[member] = torch.from_numpy(state["losses"])
