"""A `Network` whose passes are compiled for the CPU. A member's bits do not depend on its cohort."""

from typing import NamedTuple

import torch
from torch import Tensor

from ablate.kernels import passes
from ablate.kernels.layout import FEW_STATES, Layout
from ablate.kernels.recording import run
from ablate.kernels.threads import shares, side_by_side
from ablate.networks.definition import QNetwork
from ablate.networks.network import Definition, Network

_USUAL_BATCH = 32


class _Workspace(NamedTuple):
    """One thread's."""

    members: tuple[int, int]
    tape: Tensor  # that its members share, in the passes that keep nothing
    scratch: Tensor


class _Pass(NamedTuple):
    """A learning pass that awaits `backward`."""

    outputs: Tensor
    calls: list[tuple]  # each thread's arguments
    tensors: tuple  # that those point into


def _rows(tensor: Tensor | None) -> tuple[int, int]:
    return (0, 0) if tensor is None else (tensor.data_ptr(), 4 * tensor.stride(0))


class CompiledNetwork(Network):
    def __init__(self, definition: Definition, pixels: bool, sparse: bool = False, threads: int = 1) -> None:
        """`pixels` says that states are stored as bytes, and not as floats, and `sparse` that most are zero."""
        super().__init__(definition, torch.device("cpu"))
        assert isinstance(self.module, QNetwork)
        self._module, self._pixels, self._sparse, self._threads = self.module, pixels, sparse, threads
        self._layouts: dict[int, Layout] = {}
        self._workspaces: dict[tuple[int, int], list[_Workspace]] = {}
        self._passes: list[_Pass] = []
        self.size = self._layout(1).weights_size

    def _layout(self, batch: int) -> Layout:
        if (batch := FEW_STATES if batch <= FEW_STATES else max(batch, _USUAL_BATCH)) not in self._layouts:
            self._layouts[batch] = Layout(
                self._module.architecture, batch, self._pixels, self._sparse, self._module.bf16
            )
        return self._layouts[batch]

    def _workspaces_for(self, runs: int, layout: Layout) -> list[_Workspace]:
        if (key := (runs, layout.batch)) not in self._workspaces:
            self._workspaces[key] = [
                _Workspace(members, torch.empty(layout.tape_size), torch.empty(layout.scratch_size))
                for members in shares(runs, self._threads, self.size)
            ]
        return self._workspaces[key]

    def forward(
        self, weights: Tensor, states: Tensor, noise: Tensor | None = None, learning: bool = False
    ) -> Tensor:
        (runs, batch, values), (member_step, state_step, step) = states.shape, states.stride()
        layout, width = self._layout(batch), states.element_size()
        # Compiled code checks no bounds.
        assert (runs, values) == (len(weights), layout.layers[0]["input_size"]) and (step == 1 or values == 1)
        assert states.dtype == (torch.uint8 if self._pixels else torch.float32)
        tapes = torch.empty(runs, layout.tape_size) if learning else None
        outputs = torch.empty(runs, batch, layout.architecture.outputs, requires_grad=learning)
        source = (
            states.data_ptr(),
            member_step * width,
            state_step * width,
            self._pixels,
            self.definition.scale,
        )
        calls = []
        for members, tape, _ in self._workspaces_for(runs, layout):
            kept = _rows(tapes) if learning else (tape.data_ptr(), 0)
            calls.append(
                (
                    layout.layers,
                    layout.tables.ctypes.data,
                    (*members, batch),
                    _rows(weights),
                    _rows(noise),
                    kept,
                )
            )
        tensors = weights, noise, tapes, states, outputs
        run(
            side_by_side,
            passes.forward,
            [(*call, source, outputs.data_ptr()) for call in calls],
            using=tensors,
        )
        if learning:
            self._passes.append(_Pass(outputs, calls, tensors))
        return outputs

    def backward(self, loss: Tensor, gradients: Tensor) -> None:
        waiting, self._passes = self._passes, []
        slopes = torch.autograd.grad(loss, [each.outputs for each in waiting], materialize_grads=True)
        for number, (each, slope) in enumerate(zip(waiting, slopes, strict=True)):
            own, slope = torch.zeros_like(gradients) if number else gradients, slope.contiguous()
            layout = self._layout(slope.shape[1])
            calls = [
                (*call, (slope.data_ptr(), workspace.scratch.data_ptr(), layout.slope_size), _rows(own))
                for call, workspace in zip(each.calls, self._workspaces_for(len(own), layout), strict=True)
            ]
            run(side_by_side, passes.backward, calls, using=(each.tensors, slope, own))
            if number:
                gradients += own

    def views(self, weights: Tensor) -> dict[str, Tensor]:
        return self._layout(1).views(weights)
