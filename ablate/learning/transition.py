"""What an update learns from."""

from typing import NamedTuple

from torch import Tensor


class Transition(NamedTuple):
    """A minibatch for each member: every tensor starts with [runs, batch]."""

    state: Tensor  # flat, as it is stored
    action: Tensor
    reward: Tensor  # the discounted sum over `n_step` steps
    discount: Tensor  # of the next state's value: gamma to the power of those steps, or 0 after a terminal
    next_state: Tensor
    weight: Tensor  # of its loss
    legal: Tensor | None = None  # [..., actions], if the game has a mask
    next_legal: Tensor | None = None


def take(per_action: Tensor, action: Tensor) -> Tensor:
    """From [runs, batch, actions] or [runs, batch, actions, atoms], the entry of each action [runs, batch]."""
    index = action.unsqueeze(2)
    if per_action.ndim == 4:
        index = index.unsqueeze(3).expand(-1, -1, -1, per_action.shape[3])
    return per_action.gather(2, index).squeeze(2)
