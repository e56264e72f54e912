"""Random numbers that depend only on a run's seed, their purpose and their position.

Nothing here has state worth saving, and no purpose or cohort member can disturb another's numbers.
"""

import zlib
from collections.abc import Callable, Sequence

import numpy as np


def generator(seed: int, purpose: str, *position: int) -> np.random.Generator:
    return np.random.default_rng(
        np.random.SeedSequence(seed, spawn_key=(zlib.crc32(purpose.encode()), *position))
    )


class Draws:
    """Random numbers for a whole cohort. They are drawn in blocks, since a call costs more than a draw."""

    def __init__(
        self,
        seeds: Sequence[int],
        purpose: str,
        shape: tuple[int, ...],
        draw: Callable[[np.random.Generator, tuple[int, ...]], np.ndarray],
    ) -> None:
        self._seeds, self._purpose, self._draw = seeds, purpose, draw
        self._shape = (max(1, min(1024, 16384 // int(np.prod(shape)))), *shape)
        self._block_number = -1
        self._block = np.empty(0)

    def at(self, position: int) -> np.ndarray:
        """[runs, *shape]"""
        number, row = divmod(position, self._shape[0])
        if number != self._block_number:
            draws = [self._draw(generator(seed, self._purpose, number), self._shape) for seed in self._seeds]
            self._block_number, self._block = number, np.stack(draws, axis=1)
        return self._block[row]


class Uniforms(Draws):
    """In [0, 1)."""

    def __init__(self, seeds: Sequence[int], purpose: str, shape: tuple[int, ...]) -> None:
        super().__init__(seeds, purpose, shape, np.random.Generator.random)
