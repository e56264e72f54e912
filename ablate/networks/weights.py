"""A cohort's parameters in one flat buffer."""

from itertools import accumulate
from math import prod

import numpy as np
import torch
from torch import Tensor

Shapes = dict[str, tuple[int, ...]]
_ALIGNMENT = 16  # floats; matrix products are fastest on whole cache lines


class Weights:
    """Each parameter is a contiguous [runs, ...] view, so copying or updating them all is one operation."""

    def __init__(
        self, shapes: Shapes, runs: int, device: torch.device, dtype: torch.dtype = torch.float32
    ) -> None:
        self.shapes, self.runs, self.dtype = shapes, runs, dtype
        padded = [-(-runs * prod(shape) // _ALIGNMENT) * _ALIGNMENT for shape in shapes.values()]
        self._starts = list(accumulate(padded, initial=0))
        self.flat = torch.zeros(self._starts.pop(), device=device)
        self.tensors = self._views(self.flat)
        # What the layers compute with: the weights themselves, or a rounded copy.
        self.rounded_flat = self.flat.to(dtype)
        self.rounded = self._views(self.rounded_flat)

    def _views(self, flat: Tensor) -> dict[str, Tensor]:
        return {
            name: flat[start : start + self.runs * prod(shape)].view(self.runs, *shape)
            for (name, shape), start in zip(self.shapes.items(), self._starts, strict=True)
        }

    def zeros_like(self, dtype: torch.dtype = torch.float32) -> "Weights":
        return Weights(self.shapes, self.runs, self.flat.device, dtype)

    def changed(self) -> None:
        if self.rounded_flat is not self.flat:
            self.rounded_flat.copy_(self.flat)

    def copy_from(self, other: "Weights") -> None:
        self.flat.copy_(other.flat)
        self.changed()

    def segments(self) -> np.ndarray:
        """Rows of (start, stop, member): who owns which part of the buffer."""
        return np.array(
            [
                (start + member * prod(shape), start + (member + 1) * prod(shape), member)
                for shape, start in zip(self.shapes.values(), self._starts, strict=True)
                for member in range(self.runs)
            ]
        )

    def finite(self) -> np.ndarray:
        """[runs]"""
        sums = torch.stack([tensor.reshape(self.runs, -1).sum(1) for tensor in self.tensors.values()])
        return sums.isfinite().all(0).cpu().numpy()

    def state(self, member: int) -> dict[str, np.ndarray]:
        return {name: tensor[member].cpu().numpy() for name, tensor in self.tensors.items()}

    def restore(self, member: int, state: dict[str, np.ndarray]) -> None:
        for name, tensor in self.tensors.items():
            tensor[member] = torch.from_numpy(state[name])
        self.changed()
