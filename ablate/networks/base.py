"""What the learner needs from a Q-function."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor

from ablate.networks.inputs import Inputs
from ablate.networks.weights import Shapes, Weights


class Network(ABC):
    """A network holds no weights, so one serves as the online and the target network."""

    shapes: Shapes
    inputs: Inputs
    dtype: torch.dtype

    @abstractmethod
    def initial(self, seed: int) -> dict[str, Tensor]:
        """One member's first weights, as `export` gives them."""

    @abstractmethod
    def forward(self, weights: Weights, inputs: Tensor, tape: list[Any] | None = None) -> Tensor:
        """Q-values in float32, [runs, batch, actions]. `tape` receives what `backward` will need."""

    @abstractmethod
    def backward(self, weights: Weights, tape: list[Any], slope: Tensor, gradients: Weights) -> None:
        """Overwrite `gradients`, given the loss's slope with respect to the Q-values."""

    @abstractmethod
    def export(self, weights: Weights, member: int) -> dict[str, Tensor]:
        """One member's weights as the state dict of the equivalent torch module."""

    @abstractmethod
    def load(self, weights: Weights, member: int, exported: dict[str, Tensor]) -> None: ...
