"""head=quantile: QR-DQN (Dabney et al. 2018, "Distributional reinforcement learning with quantile regression")."""

import torch
from torch import Tensor
from torch.nn.functional import huber_loss

from ablate.learning.bootstrap.rule import Rule
from ablate.learning.heads.head import Head
from ablate.learning.outputs import Outputs
from ablate.learning.transition import Transition, take


class Quantile(Head):
    """An action's outputs are quantiles of its return, at the midpoints of equal shares of probability."""

    def __init__(self, rule: Rule, atoms: int, device: torch.device) -> None:
        self.rule, self.atoms = rule, atoms
        self._levels = ((torch.arange(atoms, device=device) + 0.5) / atoms).unsqueeze(1)

    def q_values(self, outputs: Tensor) -> Tensor:
        return outputs.mean(3)

    def loss(self, batch: Transition, outputs: Outputs) -> tuple[Tensor, Tensor]:
        next_quantiles = self.rule.follow(outputs.target_next, outputs)
        labels = self.rule.reward(batch, outputs).unsqueeze(2) + batch.discount.unsqueeze(2) * next_quantiles
        quantiles = take(outputs.online, batch.action)
        # Every predicted quantile against every label: [runs, batch, predicted, label].
        quantiles, labels = torch.broadcast_tensors(quantiles.unsqueeze(3), labels.unsqueeze(2))
        # τ for a label above the quantile, and 1 − τ for one below.
        tilt = (labels - quantiles.detach()).sign_().mul_(self._levels - 0.5).add_(0.5)
        losses = (tilt * huber_loss(quantiles, labels, reduction="none")).sum((2, 3)) / len(self._levels)
        return losses, losses
