"""From two screens to a frame: their maximum, shrunk by averaging over areas.

The sums are in float32, along the rows first, which is how OpenCV rounds.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from numba import njit

_TAPS = (
    4  # the most pixels that one pixel of the frame overlaps, along an axis of up to three times its length
)


@cache
def shrinker(screen: tuple[int, int], side: int) -> Callable[..., None]:
    """A function of two screens, and the frame to fill."""
    return partial(_shrink, *_taps(screen[0], side), *_taps(screen[1], side))


def _taps(length: int, side: int) -> tuple[np.ndarray, np.ndarray]:
    """[side, taps] each: which pixels an output pixel overlaps, and their shares of it."""
    assert length <= (_TAPS - 1) * side
    starts = np.arange(side)[:, None] * length  # in units of 1 / side, so that all edges are whole numbers
    pixels = starts // side + np.arange(_TAPS)
    overlaps = np.minimum(starts + length, (pixels + 1) * side) - np.maximum(starts, pixels * side)
    return pixels.clip(max=length - 1).astype(np.uint32), (overlaps.clip(0) / length).astype(np.float32)


@njit(cache=True)
def _shrink(
    rows: np.ndarray,
    row_shares: np.ndarray,
    columns: np.ndarray,
    column_shares: np.ndarray,
    one: np.ndarray,
    other: np.ndarray,
    frame: np.ndarray,
) -> None:
    (height, width), side = one.shape, len(frame)
    narrow, line = np.empty((height, side), np.float32), np.zeros(width, np.uint8)
    distinct, place = 0, np.empty(height, np.uint32)
    for y in range(height):
        differs = np.uint8(y == 0)
        for x in range(width):
            brighter = max(one[y, x], other[y, x])
            differs |= brighter ^ line[x]
            line[x] = brighter
        if differs:  # most lines repeat the one above
            for x in range(side):
                total = np.float32(0)
                for tap in range(_TAPS):
                    total += np.float32(line[columns[x, tap]]) * column_shares[x, tap]
                narrow[distinct, x] = total
            distinct += 1
        place[y] = distinct - 1
    totals = np.empty(side, np.float32)
    for y in range(side):
        totals[:] = 0
        for tap in range(_TAPS):
            source, share = narrow[place[rows[y, tap]]], row_shares[y, tap]
            for x in range(side):
                totals[x] += share * source[x]
        for x in range(side):
            frame[y, x] = np.int32(np.rint(totals[x]))
