"""Most of a batch's patches are repeats, as in a game's background. A convolution computes each only once.

A patch is known by a 64-bit fingerprint: of its pixels in the first layer, and of the fingerprints under it in
later ones. A repeat's slope is added to its first occurrence's, which changes only the order of the sums.
"""

from typing import Any

import numpy as np

from ablate.kernels.compiling import array_at, inner
from ablate.kernels.layout import CELL
from ablate.kernels.rows import clear
from ablate.kernels.vectors import WIDTH, load, store

_FACTORS = np.random.default_rng(0).integers(2**64, size=4096, dtype=np.uint64) | np.uint64(1)
_LAST = len(_FACTORS) - 1


@inner
def _mixed(value: np.uint64) -> np.uint64:
    value = (value ^ (value >> np.uint64(32))) * _FACTORS[_LAST]
    return (value ^ (value >> np.uint64(29))) | np.uint64(1)  # zero marks an empty place


@inner
def _factor(number: int) -> np.uint64:
    return _FACTORS[number & _LAST] + np.uint64(2 * (number // len(_FACTORS))) * _FACTORS[0]


@inner
def _cell_prints(first: int, stride: int, batch: int, shape: Any, cell: int, word: Any) -> np.ndarray:
    """`word` is the type of integer that holds one line of a cell."""
    channels, height, width = shape
    prints = np.zeros((batch, height // cell, width // cell), np.uint64)
    area = height * (width // cell)
    for state in range(batch):
        words, sums = array_at(first + state * stride, (channels, area), word), np.zeros(area, np.uint64)
        for channel in range(channels):
            factor, plane = _factor(channel), words[channel]
            for index in range(area):
                sums[index] += np.uint64(plane[index]) * factor
        for index in range(area):
            sums[index] = _mixed(sums[index])
        for y in range(prints.shape[1] * cell):
            factor, line = _factor(channels + y % cell), np.uint64(y * prints.shape[2])
            for x in range(prints.shape[2]):
                prints[state, y // cell, x] += sums[line + np.uint64(x)] * factor
    flat = prints.ravel()
    for index in range(len(flat)):
        flat[index] = _mixed(flat[index])
    return prints


@inner
def _patch_prints(below: np.ndarray, size: int, stride: int, height: int, width: int) -> np.ndarray:
    flat, (batch, rows, columns) = below.ravel(), below.shape
    # Summing at every position is one long loop, and quicker than summing only at those that are needed.
    sums = np.zeros(len(flat) - (size - 1) * (columns + 1), np.uint64)
    for y in range(size):
        for x in range(size):
            factor, shifted = _factor(y * size + x), flat[y * columns + x :]
            for index in range(len(sums)):
                sums[index] += shifted[index] * factor
    prints = np.empty((batch, height, width), np.uint64)
    for state in range(batch):
        for y in range(height):
            for x in range(width):
                prints[state, y, x] = _mixed(sums[(state * rows + y * stride) * columns + x * stride])
    return prints


@inner
def _classify(prints: np.ndarray, patches: np.ndarray, distinct: np.ndarray, classes: np.ndarray) -> int:
    """Lists the distinct patches, and says of each row which of them it is."""
    size = 16
    while size < 2 * len(prints):
        size *= 2
    firsts, count = np.zeros(size, np.uint32), 0  # a hash table of rows, counted from 1
    for row in range(len(prints)):
        place = (prints[row] >> np.uint64(32)) & np.uint64(size - 1)
        while firsts[place] and prints[firsts[place] - np.uint64(1)] != prints[row]:
            place = (place + np.uint64(1)) & np.uint64(size - 1)
        if firsts[place]:
            classes[row] = classes[firsts[place] - np.uint64(1)]
        else:
            firsts[place], classes[row], distinct[count] = row + 1, count, patches[row]
            count += 1
    return count


@inner
def find_repeats(
    layers: Any, tables: np.ndarray, first: int, stride: int, batch: int, tape: np.ndarray
) -> None:
    """`first` is the address of the first state's pixels, and `stride` the bytes from one to the next."""
    bottom, cell = layers[0], layers[0].cell
    channels = bottom.terms // bottom.size**2
    shape = channels, bottom.input_size // (channels * bottom.input_width), bottom.input_width
    if cell == CELL:
        prints = _cell_prints(first, stride, batch, shape, CELL, np.uint32)
    else:
        prints = _cell_prints(first, stride, batch, shape, 1, np.uint8)
    for layer in layers:
        if layer.has_repeats:
            height = layer.positions // layer.output_width
            prints = _patch_prints(
                prints, layer.size // cell, layer.stride // cell, height, layer.output_width
            )
            lists = tables[layer.patches :], tape[layer.distinct :], tape[layer.classes :]
            tape[layer.count], cell = _classify(prints.ravel(), lists[0], lists[1], lists[2]), 1


@inner
def copy_to_repeats(output: np.ndarray, distinct: np.ndarray, classes: np.ndarray, units: int) -> None:
    for row in range(len(classes)):
        for j in range(0, units, WIDTH):
            store(output, row * units + j, units - j, load(distinct, classes[row] * units + j, units - j))


@inner
def _add_rows(
    target: np.ndarray, source: np.ndarray, classes: np.ndarray, units: int, by_class: bool
) -> None:
    """Adds each row to its class's if `by_class`, and else the reverse."""
    whole, left = units - units % WIDTH, units % WIDTH  # whole vectors need no mask
    for row in range(len(classes)):
        to, of = (classes[row] * units, row * units) if by_class else (row * units, classes[row] * units)
        for j in range(0, whole, WIDTH):
            store(target, to + j, WIDTH, load(target, to + j, WIDTH) + load(source, of + j, WIDTH))
        if left:
            store(target, to + whole, left, load(target, to + whole, left) + load(source, of + whole, left))


@inner
def add_to_repeats(output: np.ndarray, distinct: np.ndarray, classes: np.ndarray, units: int) -> None:
    _add_rows(output, distinct, classes, units, False)


@inner
def sum_over_repeats(
    sums: np.ndarray, count: int, slope: np.ndarray, classes: np.ndarray, units: int
) -> None:
    clear(sums, count * units)
    _add_rows(sums, slope, classes, units, True)
