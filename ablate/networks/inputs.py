"""From stored frames to the floats that a network's first layer reads. The only place that scales pixels."""

import numpy as np
import torch
from numba import njit
from torch import Tensor

from ablate.networks.rounding import as_array, put

_LARGE_STATE = 4096  # from here on, products are much faster on rows with no gaps between them


class Inputs:
    """Reads each state's values in the given `order`, or as they are if there is none."""

    def __init__(
        self,
        scale: float,
        order: np.ndarray | None,
        device: torch.device,
        dtype: torch.dtype,
        planes: int = 0,
    ) -> None:
        """`planes` promises that `order` interleaves that many equal planes, which can be done faster."""
        self._scale, self._dtype, self._on_cpu = np.float32(scale), dtype, device.type == "cpu"
        self._order = None if order is None else order.astype(np.uint32).ravel()
        self._device_order = None if order is None else torch.from_numpy(order.ravel()).to(device)
        self._planes = (0,) * planes  # Numba treats a tuple's length as a constant

    def states(self, values: Tensor) -> Tensor:
        """[runs, batch, values] of stored states"""
        return self._convert(values, 0, values.shape[2])

    def transitions(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """[runs, batch, history + 1, values] as states and next states."""
        values, frame = frames.flatten(2), frames.shape[3]
        size = values.shape[2] - frame
        if self._order is None and size < _LARGE_STATE:
            both = self.states(values)  # the shared frames are converted once
            return both[:, :, :size], both[:, :, frame:]
        return self._convert(values, 0, size), self._convert(values, frame, size)

    def _convert(self, values: Tensor, start: int, size: int) -> Tensor:
        if self._order is None and values.dtype == torch.float32 and self._scale == 1:
            return values[:, :, start : start + size].to(self._dtype)
        if not self._on_cpu:
            chosen = values[:, :, start : start + size]
            ordered = chosen if self._device_order is None else chosen.index_select(2, self._device_order)
            return (ordered * float(self._scale)).to(self._dtype)
        width = size if self._order is None else len(self._order)
        out = torch.empty(*values.shape[:2], width, dtype=self._dtype)
        rows, out_rows = values.numpy().reshape(-1, values.shape[2]), as_array(out).reshape(-1, width)
        if self._order is None or self._planes:
            _interleave(rows, start, self._planes or (0,), self._scale, out_rows)
        else:
            _gather(rows, start, self._order, self._scale, out_rows)
        return out


# torch converts bytes to floats one by one; these loops are several times faster.
@njit(cache=True, nogil=True)
def _interleave(
    rows: np.ndarray, start: int, planes: tuple[int, ...], scale: np.float32, out: np.ndarray
) -> None:
    count = len(planes)
    area = out.shape[1] // count
    for row in range(len(rows)):
        source, target = rows[row, start:], out[row]
        for pixel in range(area):
            for plane in range(count):
                value = source[np.uint64(plane * area + pixel)]
                put(target, np.uint64(pixel * count + plane), np.float32(value) * scale)


@njit(cache=True, nogil=True)
def _gather(rows: np.ndarray, start: int, order: np.ndarray, scale: np.float32, out: np.ndarray) -> None:
    scaled = np.empty(rows.shape[1] - start, out.dtype)
    for row in range(len(rows)):
        source, target = rows[row, start:], out[row]
        for index in range(len(scaled)):
            put(scaled, index, np.float32(source[index]) * scale)
        for index in range(len(order)):
            target[index] = scaled[order[index]]
