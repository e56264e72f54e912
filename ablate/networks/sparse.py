"""A first convolution for frames that are mostly zeros: on a CPU, it visits only the lit pixels."""

import numpy as np
import torch
from numba import njit
from torch import Tensor

from ablate.networks.layers import Dense


class SparseConv(Dense):
    """Has the weights and the result of a `Dense` layer on `patches`, but takes the states as they are."""

    def __init__(self, torch_shape: tuple[int, ...], patches: np.ndarray, values: int) -> None:
        """`patches` is [positions, weights of a filter]: which of a state's `values` each product takes."""
        super().__init__(torch_shape)
        order = np.argsort(patches, axis=None, stable=True)
        # Value i is in the products from starts[i] to starts[i + 1]. Unsigned indices spare Numba a check.
        starts = np.searchsorted(patches.ravel()[order], np.arange(values + 1))
        positions, taps = np.divmod(order, patches.shape[1])
        self._links = tuple(
            a.astype(np.uint64) for a in (starts, positions * self.shape[0], taps * self.shape[0])
        )
        self._positions = len(patches)

    def forward(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        out = torch.empty(len(x), x.shape[1] * self._positions, self.shape[0])
        _forward(x.numpy(), weight.float().numpy(), bias.float().numpy(), out.numpy(), *self._links)
        return out.to(weight.dtype)

    def backward(
        self, x: Tensor, weight: Tensor, slope: Tensor, d_weight: Tensor, d_bias: Tensor, to_input: bool
    ) -> None:
        _backward(x.numpy(), slope.float().numpy(), d_weight.numpy(), d_bias.numpy(), *self._links)


@njit(cache=True, inline="always")
def _spread(
    state: np.ndarray,
    starts: np.ndarray,
    source: np.ndarray,
    reads: np.ndarray,
    target: np.ndarray,
    writes: np.ndarray,
    filters: int,
) -> None:
    """For each product that a lit value is in, add that many times a row of `source` to a row of `target`."""
    for index in range(len(state)):
        value = state[index]
        if value != 0:
            for link in range(starts[index], starts[index + 1]):
                read, write = reads[link], writes[link]
                for offset in range(np.uint64(filters)):
                    target[write + offset] += value * source[read + offset]


@njit(cache=True, nogil=True)
def _forward(
    x: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray,
    out: np.ndarray,
    starts: np.ndarray,
    positions: np.ndarray,
    taps: np.ndarray,
) -> None:
    runs, batch, filters = len(x), x.shape[1], out.shape[2]
    images = out.reshape(runs, batch, -1)
    blank = np.empty((out.shape[1] // batch, filters), np.float32)
    for member in range(runs):
        by_tap, flat_blank = weight[member].T.copy().ravel(), blank.ravel()
        for position in range(len(blank)):
            for index in range(filters):
                blank[position, index] = bias[member, 0, index]
        for row in range(batch):
            image = images[member, row]
            for index in range(len(image)):
                image[index] = flat_blank[index]
            _spread(x[member, row], starts, by_tap, taps, image, positions, filters)


@njit(cache=True, nogil=True)
def _backward(
    x: np.ndarray,
    slope: np.ndarray,
    d_weight: np.ndarray,
    d_bias: np.ndarray,
    starts: np.ndarray,
    positions: np.ndarray,
    taps: np.ndarray,
) -> None:
    runs, batch, filters = len(x), x.shape[1], slope.shape[2]
    images = slope.reshape(runs, batch, -1)
    for member in range(runs):
        by_tap, total = np.zeros(d_weight[member].size, np.float32), np.zeros(images.shape[2], np.float32)
        for row in range(batch):
            image = images[member, row]
            for index in range(len(image)):
                total[index] += image[index]
            _spread(x[member, row], starts, image, positions, by_tap, taps, filters)
        for index in range(filters):
            d_bias[member, 0, index] = total[index::filters].sum()
            for tap in range(d_weight.shape[2]):
                d_weight[member, index, tap] = by_tap[tap * filters + index]
