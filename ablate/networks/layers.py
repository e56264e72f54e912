"""Layers and their derivatives. Written out, they put gradients straight into the flat buffer.

Images travel channels-last, the layout in which convolutions are fastest.
"""

from math import prod

import torch
from torch import Tensor

from ablate.networks.products import affine, product

_aten = torch.ops.aten


class Dense:
    """Also a convolution, when its input comes as patches."""

    def __init__(self, torch_shape: tuple[int, ...], image: tuple[int, ...] | None = None) -> None:
        """`image` is (height, width, channels) if the input is a channels-last image."""
        self.torch_shape, self._image = torch_shape, image
        self.shape: tuple[int, ...] = (torch_shape[0], prod(torch_shape[1:]))

    def in_torch_order(self, weight: Tensor) -> Tensor:
        """A view of one member's weight, with its values in the order that torch's layer keeps."""
        return weight if self._image is None else weight.view(-1, *self._image).permute(0, 3, 1, 2)

    def forward(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return affine(x.view(len(weight), -1, self.shape[1]), weight, bias)

    def backward(
        self, x: Tensor, weight: Tensor, slope: Tensor, d_weight: Tensor, d_bias: Tensor, to_input: bool
    ) -> Tensor | None:
        product(slope.mT, x.view(len(weight), -1, self.shape[1]), out=d_weight)
        torch.sum(slope, 1, keepdim=True, dtype=d_bias.dtype, out=d_bias)
        return product(slope, weight) if to_input else None


class Conv(Dense):
    """The library's convolution, one member at a time: at this size the calls cost nothing."""

    def __init__(self, image: tuple[int, ...], filters: int, size: int, stride: int) -> None:
        super().__init__((filters, image[2], size, size), (size, size, image[2]))
        self.shape = (filters, size, size, image[2])
        self._input, self._stride = image, [stride, stride]

    def _images(self, x: Tensor, runs: int) -> Tensor:
        return x.view(runs, -1, *self._input).permute(0, 1, 4, 2, 3)

    def forward(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        x, weight = self._images(x, len(weight)), weight.permute(0, 1, 4, 2, 3)
        return _stack([torch.conv2d(x[m], weight[m], bias[m, 0], self._stride) for m in range(len(weight))])

    def backward(
        self, x: Tensor, weight: Tensor, slope: Tensor, d_weight: Tensor, d_bias: Tensor, to_input: bool
    ) -> Tensor | None:
        x = self._images(x, len(weight))
        weight, d_weight, slope = (tensor.permute(0, 1, 4, 2, 3) for tensor in (weight, d_weight, slope))
        plain = ([0, 0], [1, 1], False, [0, 0], 1)  # no padding, dilation, transposition or groups
        d_inputs = []
        for m in range(len(weight)):
            d_input, d_weight[m], d_bias[m, 0] = _aten.convolution_backward(
                slope[m], x[m], weight[m], [self.shape[0]], self._stride, *plain, [to_input, True, True]
            )
            d_inputs.append(d_input)
        return _stack(d_inputs) if to_input else None


def _stack(images: list[Tensor]) -> Tensor:
    last = [image.permute(0, 2, 3, 1) for image in images]
    return last[0].contiguous()[None] if len(last) == 1 else torch.stack(last)


def relu_backward(slope: Tensor, output: Tensor) -> Tensor:
    slope = slope.view(output.shape)
    return _aten.threshold_backward.grad_input(slope, output, 0, grad_input=slope)
