"""Where everything of a built-in network lies in memory, as tables that compiled code can read.

Feature maps are kept channels-last, and a layer's weights as one matrix [inputs + 1, units] whose last row is
the bias. A dense layer is a convolution with a single position.
"""

from itertools import pairwise
from math import gcd, prod

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor

from ablate.networks.geometry import Architecture, Layer
from ablate.networks.network import aligned

PANEL = 64  # inputs whose weights are transposed at a time
CELL = 4  # in a large image, repeats are looked for in squares of this many pixels a side
FEW_STATES = 8  # in a batch of so few small images, finding the repeats costs more than it saves
_WIDE_LAYER = 64  # inputs, from which it pays to leave out the idle ones

_FIELDS = {
    "sizes": "terms units positions input_size run size stride cell input_width output_width",
    "switches": "is_hidden has_norm has_noise has_repeats copies_repeats has_idle by_position bf16",
    "in the weights": "matrix sigma gain",
    "in the noise": "noise",
    "on the tape": "input rows output normalised spread perturbed",
    "on the tape, for skipping work": "distinct classes active active_rows count products panel",
    "in the tables": "patches taps inputs multiples naturals panel_rows zeros",
}
LAYER = np.dtype([(name, np.int64) for names in _FIELDS.values() for name in names.split()])


class _Shelf:
    """Hands out consecutive places in a buffer."""

    def __init__(self) -> None:
        self.size = 0

    def take(self, size: int) -> int:
        start, self.size = self.size, self.size + aligned(size)
        return start


class Layout:
    """For batches of up to `batch` states. The tape holds what one member's forward pass leaves behind."""

    def __init__(
        self, architecture: Architecture, batch: int, pixels: bool, sparse: bool, bf16: bool
    ) -> None:
        self.architecture, self.batch = architecture, batch
        self._weights, self._tape, self._tables = _Shelf(), _Shelf(), [np.zeros(0)]
        layers = architecture.layers
        self.layers = np.zeros(len(layers), LAYER)
        longest = max(max(batch * prod(layer.output[1:]), layer.units) for layer in layers)
        self.layers["naturals"] = self._table(np.arange(longest))
        self.layers["panel_rows"] = self._table(np.arange(longest) * PANEL)
        self.layers["zeros"] = self._table(np.zeros(longest + PANEL))  # as floats too
        first = layers[0]
        # This lets the batch's size change the rounding. On small images that size never depends on the cohort.
        self.layers["cell"] = cell = 1 if sparse and batch > FEW_STATES else CELL
        repeats = pixels and first.size > 0 and gcd(first.size, first.stride, first.input[2]) % cell == 0
        below, noise = self._tape.take(batch * prod(architecture.shape)), 0
        for layer, entry in zip(layers, self.layers, strict=True):
            entry["input"], entry["noise"], entry["is_hidden"] = below, noise, layer is not layers[-1]
            entry["has_norm"], entry["bf16"] = np.multiply([architecture.norm, bf16], entry["is_hidden"])
            entry["has_noise"], entry["has_repeats"] = architecture.noise_of(layer), repeats and layer.size
            if layer is not first and not layer.size:
                entry["by_position"] = repeats and cell == 1 and len(layer.input) == 3 and not bf16
                entry["has_idle"] = layer.fan_in >= _WIDE_LAYER and not entry["by_position"]
            self._describe(layer, entry, channels_last=layer is not first)
            self._place(layer, entry)
            below, noise = entry["output"], noise + architecture.noise_of(layer)
        # A layer that works by position reads the distinct patches where they lie.
        for entry, above in pairwise(self.layers):
            entry["copies_repeats"] = entry["has_repeats"] and not above["by_position"]
        self.tables = np.concatenate(self._tables).astype(np.int32)
        self.weights_size, self.tape_size = self._weights.size, self._tape.size
        self.slope_size = aligned(batch * max(prod(layer.output) for layer in layers))
        self.scratch_size = 3 * self.slope_size + PANEL * max(layer.units for layer in layers)

    def _table(self, values: np.ndarray) -> int:
        self._tables.append(values.ravel())
        return sum(map(len, self._tables[:-1]))

    def _describe(self, layer: Layer, entry: np.void, channels_last: bool) -> None:
        """Term t of row r is the input at patches[r] + taps[t], and the definition's input number inputs[t]."""
        count = prod(layer.input)
        if channels_last:
            places = np.moveaxis(np.arange(count).reshape(*layer.input[1:], layer.input[0]), -1, 0)
        else:
            places = np.arange(count).reshape(layer.input)
        corners: np.ndarray = np.zeros(1)
        taps, run = places, count
        if layer.size:
            windows = sliding_window_view(places, (layer.size, layer.size), axis=(1, 2))
            corners, taps = windows[0, :: layer.stride, :: layer.stride, 0, 0], windows[:, 0, 0]
            run = gcd(layer.size, layer.stride) * layer.input[0]  # taps that no two patches share
            entry["input_width"], entry["output_width"] = layer.input[2], layer.output[2]
        entry["terms"], entry["units"], entry["positions"] = layer.fan_in, layer.units, corners.size
        entry["input_size"], entry["run"], entry["size"], entry["stride"] = (
            count,
            run,
            layer.size,
            layer.stride,
        )
        entry["patches"] = self._table(np.add.outer(np.arange(self.batch) * count, corners))
        entry["taps"], entry["inputs"] = self._table(np.sort(taps, None)), self._table(np.argsort(taps, None))
        entry["multiples"] = self._table(
            np.arange(max(self.batch * corners.size, layer.fan_in)) * layer.units
        )
        if entry["by_position"]:
            entry["panel_rows"] = self._table(np.arange(layer.units) * layer.input[0])

    def _place(self, layer: Layer, entry: np.void) -> None:
        matrix, rows = (layer.fan_in + 1) * layer.units, self.batch * entry["positions"]
        entry["matrix"] = self._weights.take(matrix)
        entry["rows"] = entry["output"] = self._tape.take(rows * layer.units)
        if entry["has_noise"]:
            entry["sigma"], entry["perturbed"] = self._weights.take(matrix), self._tape.take(matrix)
        if entry["has_norm"]:
            entry["gain"] = self._weights.take(2 * layer.units)
            entry["normalised"], entry["spread"] = self._tape.take(rows * layer.units), self._tape.take(rows)
        if entry["has_repeats"]:
            entry["output"], entry["count"] = self._tape.take(rows * layer.units), self._tape.take(1)
            entry["distinct"], entry["classes"] = self._tape.take(rows), self._tape.take(rows)
        if entry["by_position"]:
            entry["count"] = self._tape.take(positions := prod(layer.input[1:]))
            entry["distinct"] = self._tape.take(self.batch * positions)
            entry["classes"] = self._tape.take(self.batch * positions)
            entry["products"] = self._tape.take(self.batch * layer.units)
            entry["panel"] = self._tape.take(layer.input[0] * layer.units)
        if entry["has_idle"]:
            entry["active"], entry["active_rows"] = (
                self._tape.take(layer.fan_in),
                self._tape.take(layer.fan_in),
            )
            entry["count"] = self._tape.take(1)

    def views(self, weights: Tensor) -> dict[str, Tensor]:
        """One member's parameters by their names in the definition, each with its values in that order."""
        views = {}
        for number, (layer, entry) in enumerate(zip(self.architecture.layers, self.layers, strict=True)):
            name, units = layer.name, layer.units
            for suffix, field in [("", "matrix"), ("_sigma", "sigma")][: 2 if entry["has_noise"] else 1]:
                matrix = weights[int(entry[field]) :][: (layer.fan_in + 1) * units].view(-1, units)
                weight = matrix[:-1].T
                if number:
                    weight = weight.unflatten(1, (-1, layer.input[0])).mT
                views[f"{name}.weight{suffix}"], views[f"{name}.bias{suffix}"] = weight, matrix[-1]
            if entry["has_norm"]:
                gain, bias = weights[int(entry["gain"]) :][: 2 * units].view(2, units)
                views[f"{name}_norm.weight"], views[f"{name}_norm.bias"] = gain, bias
        return views
