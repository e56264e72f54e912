"""What a layer does to each row of its result besides the product: ReLU, LayerNorm and noise."""

from typing import Any

import numpy as np

from ablate.kernels.compiling import inner
from ablate.kernels.vectors import WIDTH, load, splat, store, total, where_positive
from ablate.networks.layer_norm import EPSILON

Floats = np.ndarray


@inner
def clear(values: Floats, count: int) -> None:
    for i in range(0, count, WIDTH):
        store(values, i, count - i, splat(0))


@inner
def relu(x: Floats, count: int) -> None:
    relu_backward(x, x, count)


@inner
def relu_backward(slope: Floats, output: Floats, count: int) -> None:
    for i in range(0, count, WIDTH):
        store(slope, i, count - i, where_positive(load(output, i, count - i), load(slope, i, count - i)))


@inner
def norm_and_relu(x: Floats, normalised: Floats, spread: Floats, gain: Floats, rows: int, units: int) -> None:
    """`gain` is followed by the bias. Keeps each row's normalised values and 1 / its deviation."""
    share = np.float32(1 / units)
    for row in range(rows):
        first, sums = row * units, splat(0)
        for j in range(0, units, WIDTH):
            sums = sums + load(x, first + j, units - j)
        mean = splat(total(sums) * share)
        for j in range(0, units, WIDTH):
            store(normalised, first + j, units - j, load(x, first + j, units - j) - mean)
    # A pass of its own, as the next row need not wait for this one's stores.
    for row in range(rows):
        first, squares = row * units, splat(0)
        for j in range(0, units, WIDTH):
            centred = load(normalised, first + j, units - j)
            squares = squares + centred * centred
        spread[row] = total(squares) * share
    for row in range(rows):
        spread[row] = np.float32(1) / np.sqrt(spread[row] + np.float32(EPSILON))
    for row in range(rows):
        for j in range(0, units, WIDTH):
            at, left = row * units + j, units - j
            value = load(normalised, at, left) * splat(spread[row])
            result = value * load(gain, j, left) + load(gain, units + j, left)
            store(normalised, at, left, value)
            store(x, at, left, where_positive(result, result))


@inner
def norm_backward(
    slope: Floats, normalised: Floats, spread: Floats, gain: Floats, d_gain: Floats, rows: int, units: int
) -> None:
    for j in range(0, units, WIDTH):
        of_gain, of_bias, left = splat(0), splat(0), units - j
        for row in range(rows):
            own = load(slope, row * units + j, left)
            of_gain, of_bias = of_gain + own * load(normalised, row * units + j, left), of_bias + own
        store(d_gain, j, left, of_gain)
        store(d_gain, units + j, left, of_bias)
    share = np.float32(1 / units)
    for row in range(rows):
        first, sums, products = row * units, splat(0), splat(0)
        for j in range(0, units, WIDTH):
            own = load(slope, first + j, units - j) * load(gain, j, units - j)
            sums, products = sums + own, products + own * load(normalised, first + j, units - j)
        mean, along = splat(total(sums) * share), splat(total(products) * share)
        for j in range(0, units, WIDTH):
            at, left = first + j, units - j
            own = load(slope, at, left) * load(gain, j, left) - mean - along * load(normalised, at, left)
            store(slope, at, left, own * splat(spread[row]))


@inner
def with_noise(
    out: Floats, mean: Any, sigma: Floats, noise: Floats, inputs: np.ndarray, terms: Any, units: int
) -> None:
    """out = mean + sigma · the outer product of the inputs' and the units' noise, in the rows `terms` and the bias's.

    The bias's input is 1. `mean` may be None.
    """
    for index in range(len(terms) + 1):
        term = terms[index] if index < len(terms) else len(inputs)
        of_input = splat(noise[inputs[term]] if index < len(terms) else np.float32(1))
        for j in range(0, units, WIDTH):
            at, left = term * units + j, units - j
            change = load(sigma, at, left) * (load(noise, len(inputs) + j, left) * of_input)
            store(out, at, left, change if mean is None else change + load(mean, at, left))
