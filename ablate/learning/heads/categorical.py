"""head=categorical: C51 (Bellemare et al. 2017, "A distributional perspective on reinforcement learning")."""

import torch
from torch import Tensor

from ablate.learning.bootstrap.rule import Rule
from ablate.learning.heads.head import Head
from ablate.learning.outputs import Outputs
from ablate.learning.transition import Transition, take


class Categorical(Head):
    """An action's outputs are the logits of its return lying on each atom of a fixed support."""

    def __init__(self, rule: Rule, atoms: int, v_min: float, v_max: float, device: torch.device) -> None:
        self.rule, self.atoms = rule, atoms
        self._support = torch.linspace(v_min, v_max, atoms, device=device)
        self._v_min, self._spacing = v_min, (v_max - v_min) / (atoms - 1)

    def q_values(self, outputs: Tensor) -> Tensor:
        return (outputs.softmax(3) * self._support).sum(3)

    def loss(self, batch: Transition, outputs: Outputs) -> tuple[Tensor, Tensor]:
        returns = self.rule.reward(batch, outputs).unsqueeze(2) + batch.discount.unsqueeze(2) * self._support
        label = self._project(returns, self.rule.follow(outputs.target_next.softmax(3), outputs))
        cross_entropy = -(label * take(outputs.online, batch.action).log_softmax(2)).sum(2)
        return cross_entropy, cross_entropy

    def _project(self, returns: Tensor, probabilities: Tensor) -> Tensor:
        """Each return's probability is shared between the two atoms around it, by their nearness."""
        last = len(self._support) - 1
        place = ((returns - self._v_min) / self._spacing).clamp(0, last)
        below = place.floor().clamp(max=last - 1).nan_to_num()  # a diverged member must not break the index
        to_above, index = probabilities * (place - below), below.long()
        label = torch.zeros_like(probabilities).scatter_add_(2, index, probabilities - to_above)
        return label.scatter_add_(2, index + 1, to_above)

    def edge_mass(self, outputs: Tensor) -> Tensor:
        """Each action's probability on the two outermost atoms, where returns beyond the support pile up."""
        probabilities = outputs.softmax(3)
        return probabilities[..., 0] + probabilities[..., -1]
