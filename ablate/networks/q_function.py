"""A network with one set of weights: the online network, or the target."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from torch import Tensor

from ablate.networks.dueling import dueling
from ablate.networks.network import Network
from ablate.state import State


@dataclass(frozen=True, eq=False)
class QFunction:
    network: Network
    weights: Tensor  # [runs, size]
    atoms: int | None = None
    is_dueling: bool = False

    def __call__(self, states: Tensor, noise: Tensor | None = None, learning: bool = False) -> Tensor:
        """Stored states [runs, batch, values] to [runs, batch, actions], or with `atoms` values for each."""
        outputs = self.network.forward(self.weights, states, noise, learning)
        if self.atoms:
            outputs = outputs.unflatten(2, (-1, self.atoms))
        return dueling(outputs) if self.is_dueling else outputs

    def copy(self) -> Self:
        return replace(self, weights=self.weights.clone())

    def finite(self) -> np.ndarray:
        """[runs]"""
        return self.weights.sum(1).isfinite().cpu().numpy()

    def state_dict(self, member: int) -> dict[str, Tensor]:
        return self.network.state_dict(self.weights[member])

    def state(self, member: int) -> State:
        return self.network.state(self.weights[member])

    def restore(self, member: int, state: State) -> None:
        self.network.restore(self.weights[member], state)
