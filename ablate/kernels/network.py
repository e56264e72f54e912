"""A `Network` whose passes are compiled for the CPU. A member's bits do not depend on its cohort."""

from typing import NamedTuple

import torch
from torch import Tensor

from ablate.kernels import passes
from ablate.kernels.layout import Layout
from ablate.networks.definition import QNetwork
from ablate.networks.network import Definition, Network


class _Pass(NamedTuple):
    """A learning pass that awaits `backward`."""

    outputs: Tensor
    arguments: tuple
    noise: Tensor | None  # which the arguments point into


def _rows(tensor: Tensor | None) -> tuple[int, int]:
    return (0, 0) if tensor is None else (tensor.data_ptr(), 4 * tensor.stride(0))


class CompiledNetwork(Network):
    def __init__(self, definition: Definition, pixels: bool) -> None:
        """`pixels` says that states are stored as bytes, and not as floats."""
        super().__init__(definition, torch.device("cpu"))
        assert isinstance(definition.module, QNetwork)
        self._module, self._dtype = definition.module, torch.uint8 if pixels else torch.float32
        self._lay_out(1)
        self.size = self._layout.weights_size
        self._passes: list[_Pass] = []

    def _lay_out(self, batch: int) -> None:
        layout = Layout(self._module.architecture, batch, self._dtype == torch.uint8, self._module.bf16)
        self._layout, self._scratch = layout, torch.empty(layout.scratch_size)
        self._shared_tape = torch.empty(layout.tape_size)  # for the passes that keep nothing
        self._tapes: list[Tensor] = []

    def forward(
        self, weights: Tensor, states: Tensor, noise: Tensor | None = None, learning: bool = False
    ) -> Tensor:
        (runs, batch, values), (member_step, state_step, step) = states.shape, states.stride()
        architecture, width = self._module.architecture, states.element_size()
        # Compiled code checks no bounds.
        assert states.dtype == self._dtype and (step == 1 or values == 1) and runs == len(weights)
        if batch > self._layout.batch:
            assert not self._passes
            self._lay_out(batch)
        layout = self._layout
        tapes = _rows(self._next_tapes(runs)) if learning else (self._shared_tape.data_ptr(), 0)
        arguments = layout.layers, layout.tables, (runs, batch), _rows(weights), _rows(noise), tapes
        source = states.data_ptr(), member_step * width, state_step * width, width == 1, self.definition.scale
        outputs = torch.empty(runs, batch, architecture.outputs, requires_grad=learning)
        passes.forward(*arguments, source, outputs.data_ptr())
        if learning:
            self._passes.append(_Pass(outputs, arguments, noise))
        return outputs

    def _next_tapes(self, runs: int) -> Tensor:
        if len(self._tapes) == len(self._passes):
            self._tapes.append(torch.empty(runs, self._layout.tape_size))
        return self._tapes[len(self._passes)]

    def backward(self, loss: Tensor, gradients: Tensor) -> None:
        waiting, self._passes = self._passes, []
        slopes = torch.autograd.grad(loss, [each.outputs for each in waiting], materialize_grads=True)
        for number, (each, slope) in enumerate(zip(waiting, slopes, strict=True)):
            own, slope = torch.zeros_like(gradients) if number else gradients, slope.contiguous()
            work = slope.data_ptr(), self._scratch.data_ptr(), self._layout.slope_size
            passes.backward(*each.arguments, work, _rows(own))
            if number:
                gradients += own

    def views(self, weights: Tensor) -> dict[str, Tensor]:
        return self._layout.views(weights)
