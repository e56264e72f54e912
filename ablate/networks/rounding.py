"""bfloat16 inside compiled loops. Numba lacks the type, so they see its bits as uint16."""

import numpy as np
import torch
from numba import types
from numba.extending import overload
from torch import Tensor


def as_array(tensor: Tensor) -> np.ndarray:
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


def put(array: np.ndarray | None, index: int | np.integer, value: np.float32) -> None:
    """`array[index] = value`, for an array from `as_array`. With no array, nothing is done."""
    raise NotImplementedError("only for compiled code")


@overload(put)
def _compiled_put(array, index, value):  # type: ignore[no-untyped-def]
    def nowhere(array, index, value):  # type: ignore[no-untyped-def]
        pass

    def exactly(array, index, value):  # type: ignore[no-untyped-def]
        array[index] = value

    def to_nearest_even(array, index, value):  # type: ignore[no-untyped-def]
        bits = np.float32(value).view(np.uint32)
        array[index] = np.uint32(bits + np.uint32(0x7FFF) + (bits >> np.uint32(16) & np.uint32(1))) >> 16

    if array == types.none:
        return nowhere
    return to_nearest_even if array.dtype == types.uint16 else exactly
