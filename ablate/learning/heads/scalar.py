"""head=scalar: DQN's own loss (Mnih et al. 2015)."""

from torch import Tensor
from torch.nn.functional import huber_loss, mse_loss

from ablate.learning.bootstrap.rule import Rule
from ablate.learning.heads.head import Head
from ablate.learning.outputs import Outputs
from ablate.learning.transition import Transition, take


class Scalar(Head):
    def __init__(self, rule: Rule, loss: str) -> None:
        self.rule, self._is_huber = rule, loss == "huber"

    def loss(self, batch: Transition, outputs: Outputs) -> tuple[Tensor, Tensor]:
        label = self.rule.reward(batch, outputs) + batch.discount * self.rule.value(outputs)
        q = take(outputs.online, batch.action)
        penalty = huber_loss if self._is_huber else mse_loss  # Huber's is the paper's error clipped to ±1
        return penalty(q, label, reduction="none"), label - q
