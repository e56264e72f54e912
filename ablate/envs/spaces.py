"""Gymnasium's spaces as frames and as a list of actions."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from ablate.errors import UsageError

MAX_ACTIONS = 4096
Encoder = Callable[[Any], np.ndarray]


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


def frame_encoder(space: spaces.Space) -> tuple[Encoder, float]:
    """A function from an observation to a fresh frame, and the scale of that frame's values."""
    shape = space.shape or ()
    if isinstance(space, spaces.Box | spaces.MultiBinary) and len(shape) in (2, 3):
        channels_first = len(shape) == 3 and shape[0] < shape[2] and shape[0] <= shape[1]
        axes = (0, 1, 2) if channels_first else (2, 0, 1)
        dtype = np.uint8 if space.dtype in (np.uint8, np.bool_) else np.float32
        if min(shape[1:] if channels_first else shape[:2]) >= 3:
            return lambda image: np.atleast_3d(image).transpose(axes).astype(dtype), _scale(space)
    return _vector_encoder(space), 1.0


def _scale(space: spaces.Space) -> float:
    is_bytes = isinstance(space, spaces.Box) and space.dtype == np.uint8 and space.high.max() == 255
    return 1 / 255 if is_bytes else 1.0


def _vector_encoder(space: spaces.Space) -> Encoder:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        children = space.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        parts = [(key, _vector_encoder(child)) for key, child in children]
        return lambda observation: np.concatenate([encode(observation[key]) for key, encode in parts])
    if isinstance(space, spaces.Box):
        scale = np.float32(_scale(space))
        return lambda observation: np.multiply(observation, scale, dtype=np.float32).ravel()
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary | spaces.OneOf):
        return lambda observation: np.asarray(spaces.flatten(space, observation), np.float32)
    raise UsageError(
        f"Observations of type {type(space).__name__} have no fixed numeric form. "
        "Wrap the environment to give arrays or integers."
    )
