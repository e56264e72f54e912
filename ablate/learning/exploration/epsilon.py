"""explore=epsilon (Mnih et al. 2015). It is also every other rule's warm-up, and the evaluation's policy."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from ablate.config import Config
from ablate.learning.acting import QValues
from ablate.state import MemberArrays
from ablate.streams import Uniforms


class EpsilonGreedy(MemberArrays):
    """States are [runs, actors, values], masks [runs, actors, actions] or None, and actions [runs, actors]."""

    def __init__(self, members: Sequence[Config], q_values: QValues, actions: int) -> None:
        self._config, self._seeds, self._q_values = members[0], [member.seed for member in members], q_values
        self._draws = Uniforms(self._seeds, "exploration", (self._config.actors, 2))
        self._unneeded_q = np.zeros((len(members), self._config.actors, actions), np.float32)

    def act(self, states: np.ndarray, legal: np.ndarray | None, step: int) -> np.ndarray:
        """`step` is the number of the first of these actions."""
        draws, epsilon = self._draws.at(self._turn(step)), self._config.epsilon_at(step)
        all_explore = draws[0, 0, 0] < epsilon and draws[:, :, 0].max() < epsilon
        return epsilon_greedy(
            self._unneeded_q if all_explore else self._scores(states, step), legal, draws, epsilon
        )

    def _scores(self, states: np.ndarray, step: int) -> np.ndarray:
        """What the greedy action is the highest of."""
        return self._q_values(states)

    def _turn(self, step: int) -> int:
        return -(-step // self._config.actors)


@njit(cache=True)
def epsilon_greedy(q: np.ndarray, legal: np.ndarray | None, draws: np.ndarray, epsilon: float) -> np.ndarray:
    """q: [runs, n, actions]; draws: [runs, n, 2] uniform. Ties are broken at random."""
    runs, count, actions = q.shape
    chosen = np.zeros((runs, count), np.int64)
    best = np.empty(actions, np.int64)
    for member in range(runs):
        for lane in range(count):
            explore, ties, highest = draws[member, lane, 0] < epsilon, 0, -np.inf
            for action in range(actions):
                if legal is not None and not legal[member, lane, action]:
                    continue
                value = 0.0 if explore else q[member, lane, action]
                if value > highest:
                    ties, highest = 0, value
                if not value < highest:  # so a diverged member's NaNs still give a legal action
                    best[ties] = action
                    ties += 1
            chosen[member, lane] = best[int(draws[member, lane, 1] * ties)]
    return chosen
