"""Which of an observation's arrays are images, and where their channels are."""

from collections.abc import Iterator
from math import prod
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from ablate.config.env import Layout
from ablate.errors import UsageError

SMALLEST_SIDE = 3  # that a convolution fits
PICTURE_SIDE = 36  # from here on an array is a picture, whatever its type
MOST_PLANES = 64  # for the numbers beside an image


class Leaf(NamedTuple):
    """One entry of a nested observation, or the whole of a plain one."""

    keys: tuple[Any, ...]
    space: Any

    @property
    def name(self) -> str:
        return ".".join(map(str, self.keys))

    @property
    def is_text(self) -> bool:
        return self.space.dtype is not None and self.space.dtype.kind == "U"

    @property
    def may_be_image(self) -> bool:
        return isinstance(self.space, spaces.Box | spaces.MultiBinary) and len(self.space.shape) in (2, 3)

    @property
    def is_bytes(self) -> bool:
        return (
            isinstance(self.space, spaces.Box)
            and self.space.dtype == np.uint8
            and self.space.high.max() == 255
        )

    def sides(self, layout: Layout) -> tuple[int, ...]:
        shape = self.space.shape
        return shape[1:] if layout == "channels_first" and len(shape) == 3 else shape[:2]

    def of(self, observation: Any) -> Any:
        for key in self.keys:
            observation = observation[key]
        return observation


def leaves(space: spaces.Space, keys: tuple[Any, ...] = ()) -> Iterator[Leaf]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, child in space.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces):
            yield from leaves(child, (*keys, key))
    else:
        yield Leaf(keys, space)


def split(space: spaces.Space, layout: Layout) -> tuple[list[Leaf], list[Leaf]]:
    """The images, which are the largest array and any with its height and width, and the other numbers."""
    numeric = [leaf for leaf in leaves(space) if not leaf.is_text]
    fixed = spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary | spaces.OneOf
    for leaf in numeric or leaves(space):
        if not isinstance(leaf.space, fixed):
            raise UsageError(
                f"Observations of type {type(leaf.space).__name__} have no fixed numeric form. "
                "Wrap the environment to give arrays or integers."
            )
    arrays = [leaf for leaf in numeric if leaf.may_be_image and min(leaf.sides(layout)) >= SMALLEST_SIDE]
    if layout == "flat" or not arrays:
        return [], numeric
    largest = max(arrays, key=lambda leaf: (len(leaf.space.shape), prod(leaf.space.shape)))
    chosen = {leaf.keys for leaf in arrays if leaf.sides(layout) == largest.sides(layout)}
    return [leaf for leaf in numeric if leaf.keys in chosen], [
        leaf for leaf in numeric if leaf.keys not in chosen
    ]


def size(numbers: list[Leaf]) -> int:
    return sum(spaces.flatdim(leaf.space) for leaf in numbers)


def stored_layout(space: spaces.Space) -> Layout:
    """What `auto` means in a stored run. `prepare` writes any other layout out, so that it counts in the identity."""
    if not Leaf((), space).may_be_image:
        return "flat"
    shape = space.shape or ()
    first = len(shape) == 3 and shape[0] < shape[2] and shape[0] <= shape[1]
    return _if_it_fits(space, "channels_first" if first else "channels_last")


def _if_it_fits(space: spaces.Space, layout: Layout) -> Layout:
    images, numbers = split(space, layout)
    return layout if images and size(numbers) <= MOST_PLANES else "flat"


def evident_layout(space: spaces.Space, game: str) -> Layout:
    """The one that the shapes and bounds leave no doubt about."""
    arrays = [leaf for leaf in leaves(space) if leaf.may_be_image]
    with_channels = [leaf for leaf in arrays if len(leaf.space.shape) == 3]
    for candidates, judge in ((with_channels, _of_three_axes), (arrays, _of_two_axes)):
        layouts = {judge(leaf.space) for leaf in candidates} - {"flat"}
        if None in layouts or len(layouts) > 1:
            raise UsageError(_question(candidates, game))
        if layout := next(iter(layouts), None):
            return _if_it_fits(space, layout)
    return "flat"


def _of_three_axes(space: Any) -> Layout | None:
    first, middle, last = space.shape
    if middle < SMALLEST_SIDE or max(first, last) < SMALLEST_SIDE:
        return "flat"
    # An image is square, or its channels are far fewer than its rows and its columns.
    if first == middle != last or 2 * last <= min(first, middle):
        return "channels_last"
    if first != middle == last or 2 * first <= min(middle, last):
        return "channels_first"
    return None


def _of_two_axes(space: Any) -> Layout | None:
    if len(space.shape) != 2 or min(space.shape) < SMALLEST_SIDE:
        return "flat"
    if isinstance(space, spaces.MultiBinary):
        return "channels_last"
    if any((bound != bound.flat[0]).any() for bound in (space.low, space.high)):
        return "flat"  # a table: its columns are different quantities
    if space.dtype.kind != "f" or min(space.shape) >= PICTURE_SIDE:
        return "channels_last"
    return None if space.is_bounded() else "flat"


def _question(arrays: list[Leaf], game: str) -> str:
    shapes = " and ".join(" × ".join(map(str, leaf.space.shape)) for leaf in arrays)
    if len(arrays[0].space.shape) == 2:
        choices = "env.layout=channels_last if it is an image, or env.layout=flat if it is a table"
    else:
        choices = "env.layout=channels_first or channels_last, or env.layout=flat if it is no image"
    return f"{game} gives an observation of {shapes}, which can be read in more than one way. Add {choices}."
