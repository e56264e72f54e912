"""The built-in network's forward and backward passes. Members take turns, each with the cache to itself."""

from typing import Any

import numpy as np

from ablate.kernels.active import list_active
from ablate.kernels.by_position import backward_by_position, forward_by_position
from ablate.kernels.compiling import array_at, inner, kernel
from ablate.kernels.layout import PANEL
from ablate.kernels.products import NO_FLOOR, address, multiply, transpose
from ablate.kernels.repeats import copy_to_repeats, find_repeats, sum_over_repeats
from ablate.kernels.rows import clear, norm_and_relu, norm_backward, relu_backward, with_noise
from ablate.kernels.vectors import WIDTH, load, splat, store

Floats = np.ndarray
_ONE = np.ones(1, np.float32)
_ANY = 2**40  # an array's length, where the layout sees to the bounds


@inner
def _row_of(rows: Any, member: int) -> Floats:
    """`rows` is a tensor's address, and the bytes from one member to the next."""
    return array_at(rows[0] + member * rows[1], _ANY, np.float32)


@inner
def _copy(target: Floats, source: Floats, count: int, scale: np.float32) -> None:
    for index in range(0, count, WIDTH):
        store(target, index, count - index, load(source, index, count - index) * splat(scale))


@inner
def _convert(target: Floats, pixels: np.ndarray, scale: np.float32) -> None:
    for index in range(len(pixels)):
        target[index] = np.float32(pixels[index]) * scale


@inner
def _patches(layer: Any, tables: np.ndarray, tape: Floats, batch: int) -> tuple[int, Any]:
    """The address of the table of the patches to compute, and their number."""
    if layer.has_repeats:
        return address(tape, layer.distinct), np.intp(tape.view(np.int32)[layer.count])
    return address(tables, layer.patches), batch * layer.positions


@inner
def _terms(layer: Any, tables: np.ndarray, tape: Floats) -> tuple[int, int, Any]:
    """The addresses of the tables of the inputs to use and of their weights' rows, and their number."""
    if layer.has_idle:
        return (
            address(tape, layer.active),
            address(tape, layer.active_rows),
            np.intp(tape.view(np.int32)[layer.count]),
        )
    return address(tables, layer.taps), address(tables, layer.multiples), layer.terms


@inner
def _classes(layer: Any, tape: Floats, batch: int) -> np.ndarray:
    return tape.view(np.int32)[layer.classes : layer.classes + batch * layer.positions]


@inner
def _layer_forward(
    layer: Any, below: Any, tables: np.ndarray, batch: int, weights: Floats, noise: Any, tape: Floats
) -> None:
    matrix, units = weights[layer.matrix :], layer.units
    if layer.has_idle:
        lists = tape.view(np.int32)
        active = lists[layer.active :], lists[layer.active_rows :]
        lists[layer.count] = list_active(tape[layer.input :], batch, layer.terms, units, active[0], active[1])
    (patches, rows), (taps, of_taps, terms) = (
        _patches(layer, tables, tape, batch),
        _terms(layer, tables, tape),
    )
    if layer.has_noise and noise.ctypes.data:
        # A dense layer's taps are its terms' numbers. The other rows' slopes are cut off by the ReLU below.
        used, inputs = array_at(taps, terms, np.int32), tables[layer.inputs : layer.inputs + layer.terms]
        with_noise(
            tape[layer.perturbed :], matrix, weights[layer.sigma :], noise[layer.noise :], inputs, used, units
        )
        matrix = tape[layer.perturbed :]
    if layer.by_position:
        forward_by_position(layer, below, tables, batch, matrix, tape)
    else:
        multiply(
            (address(tape, layer.rows), address(tables, layer.multiples)),
            (address(tape, layer.input), patches, taps),
            (np.intp(matrix.ctypes.data), of_taps),
            (rows, units, terms),
            address(matrix, layer.terms * units),
            np.float32(0) if layer.is_hidden and not layer.has_norm else NO_FLOOR,
            layer.bf16,
        )
    if layer.has_norm:
        kept = tape[layer.normalised :], tape[layer.spread :]
        norm_and_relu(tape[layer.rows :], kept[0], kept[1], weights[layer.gain :], rows, units)
    if layer.copies_repeats:
        copy_to_repeats(tape[layer.output :], tape[layer.rows :], _classes(layer, tape, batch), units)


@kernel
def forward(
    layers: Any, tables_at: int, size: Any, weights: Any, noise: Any, tapes: Any, states: Any, out: int
) -> None:
    (start, stop, batch), (first_state, member_bytes, state_bytes, are_bytes, scale) = size, states
    tables = array_at(tables_at, _ANY, np.int32)
    values, outputs = layers[0].input_size, batch * layers[-1].units
    for member in range(start, stop):
        tape, first = _row_of(tapes, member), first_state + member * member_bytes
        for index in range(batch):
            target, source = tape[index * values :], first + index * state_bytes
            if are_bytes:
                _convert(target, array_at(source, values, np.uint8), np.float32(scale))
            else:
                _copy(target, array_at(source, values, np.float32), values, np.float32(scale))
        if layers[0].has_repeats:
            find_repeats(layers, tables, first, state_bytes, batch, tape.view(np.int32))
        own, drawn = _row_of(weights, member), _row_of(noise, member)
        for number, layer in enumerate(layers):
            _layer_forward(layer, layers[number - 1], tables, batch, own, drawn, tape)
        _copy(_row_of((out, 4 * outputs), member), tape[layers[-1].output :], outputs, np.float32(1))


@inner
def _weights_backward(
    layer: Any, tables: np.ndarray, patches: Any, tape: Floats, slope: Floats, d: Floats
) -> None:
    (table, rows), (taps, of_taps, terms), units = patches, _terms(layer, tables, tape), layer.units
    weights, inputs = (address(d, layer.matrix), of_taps), (address(tape, layer.input), taps, table)
    slopes, zeros = (address(slope, 0), address(tables, layer.multiples)), address(tables, layer.zeros)
    multiply(weights, inputs, slopes, (terms, units, rows), zeros, NO_FLOOR, layer.bf16)
    for idle in range(terms, layer.terms):
        clear(d[layer.matrix + tape.view(np.int32)[layer.active_rows + idle] :], units)


@inner
def _bias_backward(layer: Any, tables: np.ndarray, rows: int, slope: Floats, d: Floats) -> None:
    slopes, zeros = (address(slope, 0), address(tables, layer.multiples)), address(tables, layer.zeros)
    bias = address(d, layer.matrix + layer.terms * layer.units), zeros
    ones = np.intp(_ONE.ctypes.data), zeros, zeros
    multiply(bias, ones, slopes, (np.intp(1), layer.units, rows), zeros, NO_FLOOR, layer.bf16)


@inner
def _sloping_units(layer: Any, above: Any, tables: np.ndarray, tape: Floats) -> tuple[int, int, Any]:
    """Like `_terms`, for the way back: a unit that was idle as an input of the layer above has no slope."""
    if layer.size or layer.has_norm or not (layer.is_hidden and above.has_idle):
        return address(tables, layer.naturals), address(tables, layer.panel_rows), layer.units
    lists, (active, rows, count) = tape.view(np.int32), _terms(above, tables, tape)
    for index in range(count):  # that layer is done with its table of rows
        lists[above.active_rows + index] = lists[above.active + index] * PANEL
    return active, rows, count


@inner
def _inputs_backward(
    layer: Any, tables: np.ndarray, sizes: Any, matrix: Floats, slope: Floats, panel: Floats, below: Floats
) -> None:
    (table, rows), (units, of_units, count) = sizes
    slopes = np.intp(slope.ctypes.data), address(tables, layer.multiples), units
    transposed = np.intp(panel.ctypes.data), of_units
    for run in range(0, layer.terms, layer.run):
        for first in range(run, run + layer.run, PANEL):
            width, result = min(PANEL, run + layer.run - first), address(below, tables[layer.taps + first])
            transpose(panel, np.intp(PANEL), matrix[first * layer.units :], width, layer.units)
            start = result if layer.size else address(tables, layer.zeros)  # patches overlap
            multiply((result, table), slopes, transposed, (rows, width, count), start, NO_FLOOR, layer.bf16)


@kernel
def backward(
    layers: Any, tables_at: int, size: Any, weights: Any, noise: Any, tapes: Any, work: Any, out: Any
) -> None:
    (start, stop, batch), (slopes, scratch, slope_size) = size, work
    tables, spare = array_at(tables_at, _ANY, np.int32), array_at(scratch, _ANY, np.float32)
    slope, below, sums, panel = spare, spare[slope_size:], spare[2 * slope_size :], spare[3 * slope_size :]
    outputs = batch * layers[-1].units
    for member in range(stop - 1, start - 1, -1):  # the last one's tape is still in the cache
        own, tape, d = _row_of(weights, member), _row_of(tapes, member), _row_of(out, member)
        _copy(slope, _row_of((slopes, 4 * outputs), member), outputs, np.float32(1))
        for number in range(len(layers) - 1, -1, -1):
            layer, above = layers[number], layers[min(number + 1, len(layers) - 1)]
            patches = _patches(layer, tables, tape, batch)
            rows, units, matrix = patches[1], layer.units, own[layer.matrix :]
            if layer.has_noise:
                matrix = tape[layer.perturbed :]
            if layer.copies_repeats:
                sum_over_repeats(sums, rows, slope, _classes(layer, tape, batch), units)
                slope, sums = sums, slope
            if layer.is_hidden:
                relu_backward(slope, tape[layer.rows :], rows * units)
            if layer.has_norm:
                kept = tape[layer.normalised :], tape[layer.spread :]
                norm_backward(slope, kept[0], kept[1], own[layer.gain :], d[layer.gain :], rows, units)
            _bias_backward(layer, tables, rows, slope, d)
            if layer.by_position:
                matrices = matrix, d[layer.matrix :]
                backward_by_position(layer, layers[number - 1], tables, batch, matrices, tape, (slope, below))
            else:
                _weights_backward(layer, tables, patches, tape, slope, d)
                if number:
                    if layer.size:
                        clear(below, batch * layer.input_size)
                    sloping = _sloping_units(layer, above, tables, tape)
                    _inputs_backward(layer, tables, (patches, sloping), matrix, slope, panel, below)
            if layer.has_noise:
                inputs, drawn = tables[layer.inputs : layer.inputs + layer.terms], _row_of(noise, member)
                every = tables[layer.taps : layer.taps + layer.terms]
                with_noise(
                    d[layer.sigma :], None, d[layer.matrix :], drawn[layer.noise :], inputs, every, units
                )
            slope, below = below, slope
