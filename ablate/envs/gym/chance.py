"""Making an environment repeat although it draws from generators that its seed does not reach."""

import copy
import random
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import seeding
from numpy.random.mtrand import get_bit_generator, set_bit_generator


def _swap_numpy(state: Any) -> Any:
    before = get_bit_generator()
    set_bit_generator(state)
    return before


def _swap_python(state: Any) -> Any:
    before = random.getstate()
    random.setstate(state)
    return before


def _swap_torch(state: Any) -> Any:
    import torch

    before = torch.get_rng_state()
    torch.set_rng_state(state)
    return before


class OwnChance:
    """Calls a function with private, seeded copies of the global generators in place.

    NumPy's is always among them, since it is swapped in no time. `others` may name "random" and "torch".
    """

    def __init__(self, others: Collection[str], seed: int) -> None:
        self._states: dict[Callable[[Any], Any], Any] = {_swap_numpy: np.random.MT19937(seed)}
        if "random" in others:
            self._states[_swap_python] = random.Random(seed).getstate()
        if "torch" in others:
            import torch

            self._states[_swap_torch] = torch.Generator().manual_seed(seed).get_state()

    def __call__[Result](self, function: Callable[..., Result], *arguments: Any, **options: Any) -> Result:
        self._swap()
        try:
            return function(*arguments, **options)
        finally:
            self._swap()

    def _swap(self) -> None:
        for swap, state in self._states.items():
            self._states[swap] = swap(state)


def seed_attributes(env: gymnasium.Env, seed: int) -> None:
    """What `super().reset(seed=seed)` would seed, and the spaces, which it would not."""
    env.np_random = seeding.np_random(seed)[0]
    for offset, name in enumerate(("action_space", "observation_space"), 1):
        space = copy.deepcopy(getattr(env, name))  # a class attribute is shared with the other lanes
        space.seed(seed + offset)
        with suppress(AttributeError):  # a read-only property
            setattr(env, name, space)
