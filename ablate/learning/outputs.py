"""What the two networks say of a minibatch. Each forward pass is made only if a loss asks for it."""

from collections.abc import Callable
from functools import cached_property

from torch import Tensor

from ablate.learning.transition import Transition
from ablate.networks.q_function import QFunction

NOISES = 3  # one for each network of an update, and another for the online network's choice of action
_ILLEGAL = -1e9  # as a Q-value: no maximum picks it, and unlike −∞ it gives 0 when weighted by 0


class Outputs:
    """[runs, batch, actions], or with the head's atoms for each. Only `online` carries a gradient by default."""

    def __init__(
        self,
        networks: tuple[QFunction, QFunction],
        q_values: Callable[[Tensor], Tensor],
        batch: Transition,
        noise: Tensor | None = None,
        label_gradient: bool = False,
    ) -> None:
        (self._online, self._target), self._q_values, self._batch = networks, q_values, batch
        self._noises = [None] * NOISES if noise is None else noise.unbind(1)
        self._label_gradient = label_gradient
        self._target_gradient = label_gradient and self._target is self._online

    @cached_property
    def online(self) -> Tensor:
        return self._online(self._batch.state, self._noises[0], learning=True)

    @cached_property
    def target(self) -> Tensor:
        return self._target(self._batch.state, self._noises[1], self._target_gradient)

    @cached_property
    def target_next(self) -> Tensor:
        return self._target(self._batch.next_state, self._noises[1], self._target_gradient)

    @cached_property
    def online_next(self) -> Tensor:
        if self._target is self._online and self._noises[2] is None:
            return self.target_next
        return self._online(self._batch.next_state, self._noises[2], self._label_gradient)

    # The same as Q-values, [runs, batch, actions], with illegal actions ruled out.

    @cached_property
    def q_target(self) -> Tensor:
        return self._legal_q(self.target, self._batch.legal)

    @cached_property
    def q_target_next(self) -> Tensor:
        return self._legal_q(self.target_next, self._batch.next_legal)

    @cached_property
    def q_online_next(self) -> Tensor:
        return self._legal_q(self.online_next, self._batch.next_legal)

    def _legal_q(self, outputs: Tensor, legal: Tensor | None) -> Tensor:
        q = self._q_values(outputs)
        return q if legal is None else q.where(legal, _ILLEGAL)
