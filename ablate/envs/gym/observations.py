"""From Gymnasium's observations to frames."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from ablate.config import Env
from ablate.envs.gym.layout import MOST_PLANES, Leaf, leaves, size, split, stored_layout
from ablate.errors import UsageError

Encoder = Callable[[Any], np.ndarray]


class Reading(NamedTuple):
    encode: Encoder  # its result may share memory with the observation, and becomes `dtype` when it is stored
    shape: tuple[int, ...]
    dtype: str
    scale: float
    text: str


def reading_of(space: spaces.Space, env: Env) -> Reading:
    layout = stored_layout(space) if env.layout == "auto" else env.layout
    images, numbers = split(space, layout)
    if layout != "flat" and not images:
        raise UsageError(
            f"env.layout={layout} finds no image of at least 3 × 3 in {space}. Use env.layout=flat."
        )
    if images and size(numbers) > MOST_PLANES:
        raise UsageError(
            f"Each number beside an image becomes a channel, and {_names(numbers)} would add {size(numbers):,}; "
            f"the limit is {MOST_PLANES}. Use env.layout=flat, or drop some with gymnasium.wrappers.FilterObservation."
        )
    if images:
        reading = _image(images, numbers, layout == "channels_first", env.pixel_scale)
    else:
        text = f"a vector of length {size(numbers):,}" + _from(numbers)
        reading = Reading(_vector(numbers, env.pixel_scale), (size(numbers),), "float32", 1.0, text)
    notes = [reading.text]
    if any(leaf.is_bytes for leaf in images + numbers):
        scales: dict[float | None, str] = {None: "bytes are scaled to 0–1", 1: "bytes are not scaled"}
        notes.append(scales.get(env.pixel_scale, f"bytes are multiplied by {env.pixel_scale}"))
    if texts := [leaf for leaf in leaves(space) if leaf.is_text]:
        notes.append(f"text is left out ({_names(texts)})")
    return reading._replace(text="; ".join(notes))


def _names(some: list[Leaf]) -> str:
    return ", ".join(leaf.name for leaf in some)


def _from(numbers: list[Leaf]) -> str:
    if numbers[0].keys:
        return f" ({_names(numbers)})"
    space = numbers[0].space
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return " (one-hot)"
    return f" (from {' × '.join(map(str, space.shape))})" if len(space.shape or ()) > 1 else ""


def _scale(leaf: Leaf, pixel_scale: float | None) -> float:
    return (pixel_scale or 1 / 255) if leaf.is_bytes else 1.0


def _vector(numbers: list[Leaf], pixel_scale: float | None) -> Encoder:
    parts = [(leaf.of, _flattener(leaf.space, _scale(leaf, pixel_scale))) for leaf in numbers]
    if not numbers[0].keys:
        return parts[0][1]
    return lambda whole: np.concatenate([flatten(of(whole)) for of, flatten in parts], dtype=np.float32)


def _flattener(space: Any, scale: float) -> Encoder:
    length = spaces.flatdim(space)
    if isinstance(space, spaces.Discrete):
        start = int(space.start)

        def one_hot(observation: Any) -> np.ndarray:
            if not 0 <= observation - start < length:
                raise UsageError(
                    f"The observation {observation} lies outside its space, {space}. Correct either."
                )
            frame = np.zeros(length, np.float32)
            frame[observation - start] = 1
            return frame

        return one_hot
    if not isinstance(space, spaces.Box):
        return lambda observation: np.asarray(spaces.flatten(space, observation), np.float32)
    if scale == 1:
        return lambda observation: np.asarray(observation).reshape(length)
    return lambda observation: np.multiply(observation, np.float32(scale), dtype=np.float32).reshape(length)


def _image(
    images: list[Leaf], numbers: list[Leaf], channels_first: bool, pixel_scale: float | None
) -> Reading:
    """The images' channels, and then a constant channel for each other number."""
    axes = [(0, 1, 2) if channels_first and len(leaf.space.shape) == 3 else (2, 0, 1) for leaf in images]

    def planes(observation: Any) -> list[np.ndarray]:
        return [
            np.atleast_3d(leaf.of(observation)).transpose(order)
            for leaf, order in zip(images, axes, strict=True)
        ]

    sides = images[0].sides("channels_first" if channels_first else "channels_last")
    channels = sum(int(np.prod(leaf.space.shape)) for leaf in images) // (sides[0] * sides[1])
    shape, scales = (channels + size(numbers), *sides), [_scale(leaf, pixel_scale) for leaf in images]
    # Bytes take a quarter of the memory, so they stay bytes if all else can be written on their scale.
    as_bytes = all(leaf.space.dtype in (np.uint8, np.bool_) for leaf in images) and len(set(scales)) == 1
    if numbers:
        as_bytes &= scales[0] in (1, 1 / 255) and not any(
            isinstance(n.space, spaces.Box | spaces.OneOf) for n in numbers
        )
    dtype, scale = ("uint8", scales[0]) if as_bytes else ("float32", 1.0)
    vector = _vector(numbers, pixel_scale) if numbers else None

    def alone(observation: Any) -> np.ndarray:
        return planes(observation)[0].astype(dtype, copy=False)

    def joined(observation: Any) -> np.ndarray:
        parts = planes(observation)
        if not as_bytes:
            parts = [part * np.float32(own) for part, own in zip(parts, scales, strict=True)]
        if vector:
            values = vector(observation) * round(1 / scale)
            parts.append(np.broadcast_to(values[:, None, None], (len(values), *sides)))
        return np.concatenate(parts, dtype=dtype, casting="unsafe")

    text = f"an image, {channels} channel{'s' * (channels > 1)} of {sides[0]} × {sides[1]}"
    text += f" ({_names(images)})" if images[0].keys else ""
    text += f", and {size(numbers)} more for the numbers beside it ({_names(numbers)})" if numbers else ""
    return Reading(joined if numbers or len(images) > 1 else alone, shape, dtype, scale, text)
