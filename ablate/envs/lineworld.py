"""Five cells in a row: start on the left, and reach the right."""

import numpy as np

from ablate.envs.game import Game, Spec, Step

CELLS = 5


def _move(cell: int, action: int) -> tuple[int, float, bool]:
    cell = cell + 1 if action else max(0, cell - 1)
    arrived = cell == CELLS - 1
    return cell, 1.0 if arrived else -0.1, arrived


def optimal_values(gamma: float) -> np.ndarray:
    """Q* by value iteration: [cells before the goal, actions]."""
    q = np.zeros((CELLS, 2))
    for _ in range(200):
        for cell, action in np.ndindex(CELLS - 1, 2):
            after, reward, _ = _move(cell, action)
            q[cell, action] = reward + gamma * q[after].max()
    return q[:-1]


class LineWorld(Game):
    spec = Spec((1,), "float32", ("left", "right"))

    def reset(self, seed: int | None) -> np.ndarray:
        self._cell = 0
        return np.zeros(1, np.float32)

    def step(self, action: int) -> Step:
        self._cell, reward, arrived = _move(self._cell, action)
        return np.array([self._cell], np.float32), reward, False, arrived, False

    def picture(self, frame: np.ndarray) -> np.ndarray:
        row = np.full((1, CELLS, 3), 40, np.uint8)
        row[0, -1], row[0, int(frame[0])] = (0, 158, 115), 255
        return row
