"""A function of fixed tensors, captured once as a CUDA graph and then replayed."""

from collections.abc import Callable

import torch
from torch import Tensor

# cuDNN, cuBLAS and autograd set themselves up in the first calls, which a graph cannot hold.
WARM_UP_CALLS = 3


class Graphed:
    def __init__(self, function: Callable[[], Tensor]) -> None:
        self._function, self._graph, self._calls = function, torch.cuda.CUDAGraph(), 0

    def __call__(self) -> Tensor:
        """The result is overwritten by the next call."""
        self._calls += 1
        if self._calls <= WARM_UP_CALLS:
            return self._function()
        if self._calls == WARM_UP_CALLS + 1:
            with torch.cuda.graph(self._graph):
                self._result = self._function()
        self._graph.replay()
        return self._result
