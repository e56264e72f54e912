"""The rows of train.csv.

Their spacing depends on the run's length, so a run that is trained on needs other rows of its past. Each row is
therefore the difference of running totals at two marks, and the marks are close enough for any longer run's rows.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

import numpy as np

from ablate.config import Config
from ablate.envs.lanes import Episode
from ablate.state import State
from ablate.storage.records import Row

MOST_ROWS = 100
_EPISODES, _RETURNS, _LOSSES = range(3)


def spacing(steps: int) -> tuple[int, int]:
    """Of the marks and of the rows. The rows' has two significant digits, so the marks' divides any larger one."""
    least = -(-steps // MOST_ROWS)
    marks = 10 ** max(0, len(str(least)) - 2)
    return marks, -(-least // marks) * marks


class TrainingLog:
    def __init__(self, config: Config, runs: int) -> None:
        self._config = config
        self.mark_every, self._row_every = spacing(config.steps)
        # The last mark is at the last step. All are NaN until they are made.
        self._marks = np.full((self._place(config.steps) + 1, runs, 3), np.nan)
        self._seconds = np.zeros(len(self._marks))  # without evaluation
        self._totals = np.zeros((runs, 3))
        self._marks[0], self._marked, self._began = 0, 0, time.monotonic()

    def _place(self, step: int) -> int:
        return -(-step // self.mark_every)

    def count(self, episodes: list[Episode]) -> None:
        for episode in episodes:
            totals = self._totals[episode.lane // self._config.actors]
            totals[_EPISODES] += 1
            totals[_RETURNS] += episode.score

    def mark(self, step: int, losses: np.ndarray) -> None:
        """`losses` are summed over all updates so far."""
        self._totals[:, _LOSSES], self._marked = losses, self._place(step)
        self._marks[self._marked], self._seconds[self._marked] = self._totals, time.monotonic() - self._began

    @contextmanager
    def not_timing(self) -> Iterator[None]:
        paused = time.monotonic()
        yield
        self._began += time.monotonic() - paused

    def ends_a_row(self, step: int) -> bool:
        return step % self._row_every == 0 or step == self._config.steps

    def row(self, member: int, step: int, since: int) -> Row:
        config, now, then = self._config, self._place(step), self._place(since)
        episodes, returns, losses = self._marks[now, member] - self._marks[then, member]
        updates = config.updates_by(step) - config.updates_by(since)
        return {
            "step": step,
            "episodes": int(episodes),
            "return": float(returns / episodes) if episodes else None,
            "loss": float(losses / updates) if updates else None,
            "epsilon": config.epsilon_at(step),
            "steps_per_s": round(
                (step - since) / max(1e-9, float(self._seconds[now] - self._seconds[then])), 1
            ),
        }

    def rows_until(self, member: int, step: int) -> list[Row]:
        return [self.row(member, end, start) for start, end in pairwise(range(0, step + 1, self._row_every))]

    @property
    def is_whole(self) -> bool:
        """False after a save of format 1, which had no marks."""
        return not np.isnan(self._marks[: self._marked + 1, :, _EPISODES]).any()

    def state(self, member: int) -> State:
        return {
            "steps": self._config.steps,
            "totals": self._totals[member],
            "marks": self._marks[: self._marked + 1, member],
            "seconds": self._seconds[: self._marked + 1],
        }

    def restore(self, member: int, state: State) -> None:
        """It may be a shorter run's."""
        every, marks, seconds = spacing(state["steps"])[0], state["marks"], state["seconds"]
        usable = len(marks) if state["steps"] == self._config.steps else state["steps"] // every + 1
        ours = np.arange(0, usable, self.mark_every // every)
        self._marked, self._totals[member] = len(ours) - 1, state["totals"]
        self._marks[: len(ours), member], self._seconds[: len(ours)] = marks[ours], seconds[ours]
        self._began = time.monotonic() - seconds[-1]
