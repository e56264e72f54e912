"""explore=noisy (Fortunato et al. 2018): greedy, under fresh noise in the weights at each step."""

from collections.abc import Sequence

import numpy as np

from ablate.config import Config
from ablate.learning.acting import QValues
from ablate.learning.exploration.epsilon import EpsilonGreedy
from ablate.networks.noisy import draw_noise
from ablate.streams import Draws


class Noisy(EpsilonGreedy):
    def __init__(self, members: Sequence[Config], q_values: QValues, actions: int, noise_size: int) -> None:
        super().__init__(members, q_values, actions)
        self._noise = Draws(self._seeds, "noise/acting", (noise_size,), draw_noise)

    def _scores(self, states: np.ndarray, step: int) -> np.ndarray:
        return self._q_values(states, self._noise.at(self._turn(step)))
