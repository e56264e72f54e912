"""munchausen=on (Vieillard et al. 2020, "Munchausen reinforcement learning"), with π = softmax(Q⁻/τ).

The paper's bootstrap τ · logsumexp(Q⁻/τ) is π's mean of Q⁻ plus τ times π's entropy. Here the entropy goes with
the reward, so that the same rule serves a distribution.
"""

from torch import Tensor

from ablate.config.parts import Munchausen as Settings
from ablate.learning.bootstrap.rule import Rule
from ablate.learning.outputs import Outputs
from ablate.learning.transition import Transition, take


class Munchausen(Rule):
    def __init__(self, settings: Settings, double: bool) -> None:
        """With `double`, the next state's π is the online network's."""
        self._alpha, self._tau, self._double = settings.alpha, settings.tau, double

    def _next_log_policy(self, outputs: Outputs) -> Tensor:
        return ((outputs.q_online_next if self._double else outputs.q_target_next) / self._tau).log_softmax(2)

    def reward(self, batch: Transition, outputs: Outputs) -> Tensor:
        log_policy = take((outputs.q_target / self._tau).log_softmax(2), batch.action)
        next_log_policy = self._next_log_policy(outputs)
        entropy = -(next_log_policy.exp() * next_log_policy).sum(2)
        bonus = self._alpha * (self._tau * log_policy).clamp(-1, 0)
        return batch.reward + bonus + batch.discount * self._tau * entropy

    def value(self, outputs: Outputs) -> Tensor:
        return (self._next_log_policy(outputs).exp() * outputs.q_target_next).sum(2)

    def follow(self, per_action: Tensor, outputs: Outputs) -> Tensor:
        return (self._next_log_policy(outputs).exp().unsqueeze(3) * per_action).sum(2)
