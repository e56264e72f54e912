"""Which transitions an update learns from."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from ablate.state import MemberArrays
from ablate.streams import Uniforms


class Sampler(MemberArrays, ABC):
    wants_errors = False
    is_foreseeable = False  # `sample` changes nothing, so it may be asked early

    @abstractmethod
    def sample(self, stored: range, update: int, weights: np.ndarray) -> np.ndarray:
        """The numbers of the transitions to learn from, [runs, batch]. May overwrite `weights`, which are 1."""

    def feedback(self, steps: np.ndarray, errors: np.ndarray) -> None:
        """Hear the absolute TD errors of what was sampled. Called if `wants_errors`."""


class Uniform(Sampler):
    """replay=on"""

    is_foreseeable = True

    def __init__(self, seeds: Sequence[int], batch_size: int) -> None:
        self._draws = Uniforms(seeds, "sampling", (batch_size,))

    def sample(self, stored: range, update: int, weights: np.ndarray) -> np.ndarray:
        return stored.start + (self._draws.at(update) * len(stored)).astype(np.int64)


class Latest(Sampler):
    """replay=off"""

    def __init__(self, runs: int, window: int) -> None:
        self._back = np.tile(np.arange(-window, 0), (runs, 1))

    def sample(self, stored: range, update: int, weights: np.ndarray) -> np.ndarray:
        return np.maximum(stored.stop + self._back, stored.start)
