"""Gymnasium's action spaces as a list of actions, and its masks as one flag for each."""

import itertools
from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np
from gymnasium import spaces

from ablate.errors import UsageError

MAX_ACTIONS = 4096


def list_actions(space: spaces.Space) -> list[Any]:
    actions = list(itertools.islice(_each_action(space), MAX_ACTIONS + 1))
    if len(actions) > MAX_ACTIONS:
        raise UsageError(f"{space} has over {MAX_ACTIONS} actions. Wrap the environment to offer fewer.")
    return actions


def _each_action(space: spaces.Space) -> Iterator[Any]:
    match space:
        case spaces.Discrete():
            return iter(range(int(space.start), int(space.start + space.n)))
        case spaces.MultiDiscrete():
            return _each_array(space, space.start, space.start + space.nvec - 1)
        case spaces.MultiBinary():
            return _each_array(space, np.zeros(space.shape, int), np.ones(space.shape, int))
        case spaces.Box() if np.issubdtype(space.dtype, np.integer):
            return _each_array(space, space.low, space.high)
        case spaces.Tuple():
            return itertools.product(*map(list_actions, space.spaces))
        case spaces.Dict():
            choices = itertools.product(*map(list_actions, space.values()))
            return (dict(zip(space.keys(), choice, strict=True)) for choice in choices)
    raise UsageError(
        f"DQN needs discrete actions, and this game's are continuous: {space}. "
        "Choose another game, or wrap this one to discretise them."
    )


def _each_array(space: spaces.Space, low: np.ndarray, high: np.ndarray) -> Iterator[np.ndarray]:
    ranges = [
        range(a, b + 1)[: MAX_ACTIONS + 1]
        for a, b in zip(low.ravel().tolist(), high.ravel().tolist(), strict=True)
    ]
    return (np.array(choice, space.dtype).reshape(low.shape) for choice in itertools.product(*ranges))


def legal_actions(info: dict[str, Any], count: int) -> np.ndarray:
    """bool [count], from `info["action_mask"]`."""
    if (mask := info.get("action_mask")) is None:
        raise UsageError(
            'env.action_mask=true needs info["action_mask"] from every reset and step, and the game gave '
            f"{list(info) or 'no info'}. Add it, with a wrapper if need be, or leave env.action_mask off."
        )
    if isinstance(mask, tuple) and np.ndim(
        mask[0]
    ):  # Gymnasium's form for a product of choices: a mask for each
        mask = reduce(np.logical_and.outer, mask)
    legal = np.asarray(mask).ravel()
    if len(legal) != count or (
        legal.dtype != bool and np.count_nonzero(legal) != np.count_nonzero(legal == 1)
    ):
        raise UsageError(
            f'info["action_mask"] must hold 1 (legal) or 0 for each of {count} actions, and the game gave '
            f"{np.array2string(legal, threshold=12)}."
        )
    return legal.astype(bool)
