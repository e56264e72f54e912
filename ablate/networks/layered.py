"""The built-in Q-functions: convolutions, then dense layers, with ReLU between."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor

from ablate.networks.base import Network
from ablate.networks.geometry import Convs, feature_maps
from ablate.networks.inputs import Inputs
from ablate.networks.layers import Conv, Dense, relu_backward
from ablate.networks.sparse import SparseConv
from ablate.networks.weights import Weights
from ablate.streams import generator

# Up to this many values a state, a first convolution is fastest as one product of patches for the whole cohort.
_MAX_PATCH_VALUES = 16384


class Layered(Network):
    def __init__(
        self,
        shape: tuple[int, ...],
        scale: float,
        actions: int,
        convs: Convs,
        hidden: Sequence[int],
        device: torch.device,
        dtype: torch.dtype = torch.float32,
        sparse: bool = False,
        init: str = "paper",
    ) -> None:
        # The last layer stays in float32: bf16 is coarser than the gaps between actions' values.
        self.dtype = dtype = dtype if convs or hidden else torch.float32
        self.inputs = Inputs(scale, None, device, dtype)
        self._init = init
        self._layers: dict[str, Dense] = {}
        maps = feature_maps(shape, convs)
        for number, (filters, size, stride) in enumerate(convs, 1):
            layer: Dense = Conv(maps[number - 1], filters, size, stride)
            if number == 1:
                index = np.arange(prod(shape)).reshape(shape).transpose(1, 2, 0)
                patches = sliding_window_view(index, (size, size), axis=(0, 1))[::stride, ::stride]
                if sparse and device.type == "cpu":
                    self.inputs = Inputs(scale, None, device, torch.float32)
                    layer = SparseConv(layer.torch_shape, patches.reshape(prod(maps[1][:2]), -1), prod(shape))
                elif sparse or patches.size <= _MAX_PATCH_VALUES:
                    self.inputs, layer = (
                        Inputs(scale, patches.copy(), device, dtype),
                        Dense(layer.torch_shape),
                    )
                else:
                    self.inputs = Inputs(scale, index, device, dtype, planes=shape[0])
            self._layers[f"conv{number}"] = layer
        width, image = prod(maps[-1]), maps[-1] if convs else None
        for number, units in enumerate(hidden, 1):
            self._layers[f"dense{number}"] = Dense((units, width), image)
            width, image = units, None
        self._layers["output"] = Dense((actions, width), image)
        self.shapes = {}
        for name, layer in self._layers.items():
            self.shapes |= {f"{name}.weight": layer.shape, f"{name}.bias": (1, layer.shape[0])}
        self._named = [(layer, f"{name}.weight", f"{name}.bias") for name, layer in self._layers.items()]

    def initial(self, seed: int) -> dict[str, Tensor]:
        random, drawn = generator(seed, "weights"), {}
        for layer, weight, bias in self._named:
            bound = prod(layer.torch_shape[1:]) ** -0.5
            for name, shape in ((weight, layer.torch_shape), (bias, layer.torch_shape[:1])):
                if self._init == "he":
                    values = random.normal(0, 2**0.5 * bound, shape) if name == weight else np.zeros(shape)
                else:
                    values = random.uniform(-bound, bound, shape)
                drawn[name] = torch.from_numpy(values).float()
        return drawn

    def forward(self, weights: Weights, inputs: Tensor, tape: list[Any] | None = None) -> Tensor:
        *hidden, (output, output_weight, output_bias) = self._named
        x = inputs
        for layer, weight, bias in hidden:
            if tape is not None:
                tape.append(x)
            x = layer.forward(x, weights.rounded[weight], weights.rounded[bias]).relu_()
        x = x.float()
        if tape is not None:
            tape.append(x)
        return output.forward(x, weights.tensors[output_weight], weights.tensors[output_bias])

    def backward(self, weights: Weights, tape: list[Any], slope: Tensor, gradients: Weights) -> None:
        source, d = weights.tensors, gradients.tensors
        for index in reversed(range(len(self._named))):
            layer, weight, bias = self._named[index]
            earlier = layer.backward(tape[index], source[weight], slope, d[weight], d[bias], index > 0)
            if earlier is not None:
                slope, source = relu_backward(earlier, tape[index]).to(self.dtype), weights.rounded

    def export(self, weights: Weights, member: int) -> dict[str, Tensor]:
        exported = {}
        for layer, weight, bias in self._named:
            exported[weight] = layer.in_torch_order(weights.tensors[weight][member]).reshape(
                layer.torch_shape
            )
            exported[bias] = weights.tensors[bias][member, 0]
        # A view would take the whole cohort's buffer with it into a file.
        return {name: t.cpu().clone(memory_format=torch.contiguous_format) for name, t in exported.items()}

    def load(self, weights: Weights, member: int, exported: dict[str, Tensor]) -> None:
        for layer, weight, bias in self._named:
            view = layer.in_torch_order(weights.tensors[weight][member])
            view.copy_(exported[weight].reshape(view.shape))
            weights.tensors[bias][member, 0] = exported[bias]
        weights.changed()
