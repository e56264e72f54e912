"""At any one position of a small game's board, the states of a batch show only a few distinct patches.

So the dense layer above the convolutions multiplies each position's weights by only those, and each state adds
up the products that are its own.
"""

from typing import Any

import numpy as np

from ablate.kernels.compiling import inner
from ablate.kernels.products import NO_FLOOR, address, multiply, transpose
from ablate.kernels.repeats import add_to_repeats, sum_over_repeats
from ablate.kernels.rows import clear, relu
from ablate.kernels.vectors import WIDTH, load, store

Floats = np.ndarray


@inner
def _at_position(layer: Any, lists: np.ndarray, position: int, batch: int) -> tuple[np.ndarray, np.ndarray]:
    """Where the position's distinct patches have their features, and which of them each state shows."""
    first = position * batch
    distinct, classes = lists[layer.distinct + first :], lists[layer.classes + first :]
    return distinct[: lists[layer.count + position]], classes[:batch]


@inner
def _classify(layer: Any, below: Any, lists: np.ndarray, batch: int) -> None:
    """Fills what `_at_position` reads."""
    patches, listed = lists[below.classes :], 0
    # The numbers count on through the positions, so a patch with a low one is new to this position.
    numbers = np.full(lists[below.count], -1, np.int32)
    for position in range(below.positions):
        distinct, first = lists[layer.distinct + position * batch :], listed
        classes = lists[layer.classes + position * batch :]
        for state in range(batch):
            patch = np.uint32(patches[np.uint64(state * below.positions + position)])
            is_new = numbers[patch] < first
            numbers[patch] = number = listed if is_new else numbers[patch]
            distinct[np.uint64(listed - first)], classes[state] = patch * below.units, number - first
            listed += is_new
        lists[layer.count + position] = listed - first


@inner
def forward_by_position(
    layer: Any, below: Any, tables: np.ndarray, batch: int, matrix: Floats, tape: Floats
) -> None:
    lists, rows, units, channels = tape.view(np.int32), tape[layer.rows :], layer.units, below.units
    products, multiples = tape[layer.products :], address(tables, layer.multiples)
    _classify(layer, below, lists, batch)
    for state in range(batch):
        for j in range(0, units, WIDTH):
            store(rows, state * units + j, units - j, load(matrix, layer.terms * units + j, units - j))
    for position in range(below.positions):
        distinct, classes = _at_position(layer, lists, position, batch)
        multiply(
            (address(products, 0), multiples),
            (address(tape, below.rows), address(distinct, 0), address(tables, layer.naturals)),
            (address(matrix, position * channels * units), multiples),
            (len(distinct), units, channels),
            address(tables, layer.zeros),
            NO_FLOOR,
            layer.bf16,
        )
        add_to_repeats(rows, products, classes, units)
    if layer.is_hidden and not layer.has_norm:
        relu(rows, batch * units)


@inner
def backward_by_position(
    layer: Any, below: Any, tables: np.ndarray, batch: int, matrices: Any, tape: Floats, slopes: Any
) -> None:
    """From the layer's slope to its weights' gradient, without the bias's, and to the distinct patches' slope."""
    (matrix, gradient), (slope, slope_below) = matrices, slopes
    lists, units, channels = tape.view(np.int32), layer.units, below.units
    sums, panel = tape[layer.products :], tape[layer.panel :]
    multiples, naturals = address(tables, layer.multiples), address(tables, layer.naturals)
    clear(slope_below, lists[below.count] * channels)
    for position in range(below.positions):
        (distinct, classes), first = _at_position(layer, lists, position, batch), position * channels * units
        sum_over_repeats(sums, len(distinct), slope, classes, units)
        multiply(
            (address(gradient, first), multiples),
            (address(tape, below.rows), naturals, address(distinct, 0)),
            (address(sums, 0), multiples),
            (channels, units, len(distinct)),
            address(tables, layer.zeros),
            NO_FLOOR,
            layer.bf16,
        )
        transpose(panel, channels, matrix[first:], channels, units)
        multiply(
            (address(slope_below, 0), address(distinct, 0)),
            (address(sums, 0), multiples, naturals),
            (address(panel, 0), address(tables, layer.panel_rows)),
            (len(distinct), channels, units),
            address(slope_below, 0),
            NO_FLOOR,
            layer.bf16,
        )
