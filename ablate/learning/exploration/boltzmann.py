"""explore=boltzmann: each action's probability is softmax(Q / temperature) (Sutton and Barto 1998, §2.3)."""

from collections.abc import Sequence

import numpy as np

from ablate.config import Config
from ablate.learning.acting import QValues
from ablate.learning.exploration.epsilon import EpsilonGreedy
from ablate.streams import Draws


class Boltzmann(EpsilonGreedy):
    def __init__(self, members: Sequence[Config], q_values: QValues, actions: int) -> None:
        super().__init__(members, q_values, actions)
        self._gumbel = Draws(self._seeds, "boltzmann", (self._config.actors, actions), _draw_gumbel)

    def _scores(self, states: np.ndarray, step: int) -> np.ndarray:
        # The highest of logits plus Gumbel noise is a draw from their softmax.
        return self._q_values(states) + self._config.explore.temperature * self._gumbel.at(self._turn(step))


def _draw_gumbel(random: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return random.gumbel(size=shape).astype(np.float32)
