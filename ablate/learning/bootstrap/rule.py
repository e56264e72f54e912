"""Q-learning's rule, and Double DQN's."""

from torch import Tensor

from ablate.learning.outputs import Outputs
from ablate.learning.transition import Transition, take


class Rule:
    """double=off: the next state is worth what the target network's best action is."""

    def reward(self, batch: Transition, outputs: Outputs) -> Tensor:
        return batch.reward

    def value(self, outputs: Outputs) -> Tensor:
        """Of each next state, [runs, batch]."""
        return outputs.q_target_next.amax(2)

    def follow(self, per_action: Tensor, outputs: Outputs) -> Tensor:
        """From a distribution for each next action, [runs, batch, actions, atoms], the one to back up."""
        return take(per_action, outputs.q_target_next.argmax(2))


class Double(Rule):
    """double=on (van Hasselt et al. 2016): the online network chooses, and the target network values."""

    def value(self, outputs: Outputs) -> Tensor:
        return self.follow(outputs.q_target_next, outputs)

    def follow(self, per_action: Tensor, outputs: Outputs) -> Tensor:
        return take(per_action, outputs.q_online_next.argmax(2))
