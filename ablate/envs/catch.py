"""Catch: move a paddle under a falling ball. An episode is one ball, and scores +1 or −1."""

import numpy as np

from ablate.envs.game import Game, Spec, Step

ROWS, COLUMNS = 10, 7


class Catch(Game):
    spec = Spec(
        (1, ROWS, COLUMNS),
        "uint8",
        ("left", "stay", "right"),
        scale=1 / 255,
        time_limit=ROWS - 1,
        sparse=True,
    )

    def reset(self, seed: int | None) -> np.ndarray:
        if seed is not None:
            self._random = np.random.default_rng(seed)
        self._ball, self._paddle = divmod(int(self._random.random() * COLUMNS**2), COLUMNS)
        self._row = 0
        return self._frame()

    def step(self, action: int) -> Step:
        if 0 <= self._paddle + action - 1 < COLUMNS:
            self._paddle += action - 1
        self._row += 1
        if self._row < ROWS - 1:
            return self._frame(), 0.0, False, False, False
        return self._frame(), 1.0 if self._paddle == self._ball else -1.0, False, True, False

    def _frame(self) -> np.ndarray:
        frame = np.zeros((1, ROWS, COLUMNS), np.uint8)
        frame[0, self._row, self._ball] = frame[0, ROWS - 1, self._paddle] = 255
        return frame
