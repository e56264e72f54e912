"""Convolutions and dense layers as products, for a definition that runs under `torch.vmap`."""

from typing import Any

from torch import Tensor
from torch.autograd import Function
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from ablate.kernels.gpu.product import product


class AsProducts(TorchFunctionMode):
    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is functional.linear:
            return _Dense.apply(*args)
        if function is functional.conv2d:
            x, weight, bias, (stride, _) = args
            return _Conv.apply(x.movedim(1, -1), weight.movedim(1, -1), bias, stride).movedim(-1, 1)
        return function(*args, **(kwargs or {}))


class _Layer(Function):
    """Its `forward` and `backward` see the whole cohort."""

    @classmethod
    def vmap(cls, info: Any, axes: Any, *inputs: Any) -> tuple[Tensor, int]:
        return cls.apply(*(x.movedim(at, 0) if at else x for x, at in zip(inputs, axes, strict=True))), 0

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Tensor) -> None:
        ctx.save_for_backward(*inputs[:2])
        ctx.settings = inputs[3:]


class _Dense(_Layer):
    @staticmethod
    def forward(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return product(x, weight, 1, bias)

    @staticmethod
    def backward(ctx: Any, *slopes: Tensor) -> Any:
        (x, weight), (slope,) = ctx.saved_tensors, slopes
        of_input = product(slope, weight.mT, 1) if ctx.needs_input_grad[0] else None
        return of_input, product(slope.mT, x.mT, 1), _of_bias(slope)


class _Conv(_Layer):
    """Images are [runs, batch, height, width, channels], and weights [runs, filters, size, size, channels]."""

    @staticmethod
    def forward(x: Tensor, weight: Tensor, bias: Tensor, stride: int) -> Tensor:
        patches = _patches(x, weight.shape[2], stride)
        if x.stride(4) > 1:  # the frames, which lie plane by plane
            return product(patches.movedim(6, 4), weight.movedim(4, 2), 3, bias)
        return product(patches, weight.contiguous(), 3, bias)

    @staticmethod
    def backward(ctx: Any, *slopes: Tensor) -> Any:
        (x, weight), (stride,), slope = ctx.saved_tensors, ctx.settings, slopes[0].contiguous()
        patches = _patches(x, weight.shape[2], stride)
        if x.stride(4) > 1:
            of_weight = product(patches.permute(0, 6, 4, 5, 1, 2, 3), slope.movedim(4, 1), 3).permute(
                0, 4, 2, 3, 1
            )
        else:
            of_weight = product(patches.permute(0, 4, 5, 6, 1, 2, 3), slope.movedim(4, 1), 3).movedim(4, 1)
        of_input = _of_images(slope, weight, stride, x.shape) if ctx.needs_input_grad[0] else None
        return of_input, of_weight, _of_bias(slope.flatten(1, 3)), None


def _patches(images: Tensor, size: int, stride: int) -> Tensor:
    """A view, [runs, batch, down, across, size, size, channels]."""
    return images.unfold(2, size, stride).unfold(3, size, stride).movedim(4, 6)


def _of_bias(slope: Tensor) -> Tensor:
    return product(slope.mT, slope.new_ones(()).expand(len(slope), 1, slope.shape[1]), 1).squeeze(2)


def _of_images(slope: Tensor, weight: Tensor, stride: int, shape: Any) -> Tensor:
    """A convolution of the slope with the flipped filters gives each block of stride × stride pixels."""
    taps, spare = -(-weight.shape[2] // stride), -weight.shape[2] % stride
    whole = functional.pad(weight, (0, 0, 0, spare, 0, spare)) if spare else weight
    filters = whole.unflatten(3, (taps, stride)).unflatten(2, (taps, stride)).permute(0, 3, 5, 6, 2, 4, 1)
    around = _patches(functional.pad(slope, (0, 0, *[taps - 1] * 4)), taps, 1)
    images = product(around, filters.flip(4, 5).contiguous(), 3).transpose(3, 4).flatten(4, 5).flatten(2, 3)
    missing = shape[3] - images.shape[3], shape[2] - images.shape[2]  # pixels that no patch reaches
    return functional.pad(images, (0, 0, 0, missing[0], 0, missing[1])) if any(missing) else images
