"""What the learner needs from a head."""

from abc import ABC, abstractmethod

from torch import Tensor

from ablate.learning.bootstrap.rule import Rule
from ablate.learning.outputs import Outputs
from ablate.learning.transition import Transition


class Head(ABC):
    rule: Rule
    atoms: int | None = None  # how many outputs each action has, if it has more than a value

    def q_values(self, outputs: Tensor) -> Tensor:
        """[runs, batch, actions]"""
        return outputs

    @abstractmethod
    def loss(self, batch: Transition, outputs: Outputs) -> tuple[Tensor, Tensor]:
        """Each transition's loss, and its error for a sampler to go by: [runs, batch] both."""
