"""dueling=on (Wang et al. 2016, "Dueling network architectures for deep reinforcement learning")."""

from torch import Tensor


def dueling(streams: Tensor) -> Tensor:
    """[runs, batch, 1 + actions, ...] to [runs, batch, actions, ...]: for each atom, if there are atoms."""
    value, advantage = streams.split([1, streams.shape[2] - 1], 2)
    return value + advantage - advantage.mean(2, keepdim=True)
