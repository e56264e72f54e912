"""A network's definition, run for all the members of a cohort with the weights of each."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate

import torch
from torch import Tensor, nn
from torch.func import functional_call

from ablate.state import State

ALIGNMENT = 32  # floats: whole cache lines and whole vectors, so a member's place changes no rounding


@dataclass(frozen=True)
class Definition:
    module: nn.Module  # from float states [batch, *shape] to [batch, outputs]
    initial: Callable[[int], dict[str, Tensor]]  # its state dict for a seed
    shape: tuple[int, ...]
    scale: float  # from stored values to what the module sees
    autocast: bool = False  # to bf16


def aligned(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT


class Network:
    """Holds no weights, so one serves as the online and the target network.

    A cohort's weights, or their gradients, are one tensor, [runs, size].
    """

    def __init__(self, definition: Definition, device: torch.device, together: bool = False) -> None:
        """`together` calls each layer once for the whole cohort, whose size may then change the rounding."""
        self.definition, self.device, self._together = definition, device, together
        self.shapes = {name: p.shape for name, p in definition.module.named_parameters() if p.requires_grad}
        self._lengths = [aligned(shape.numel()) for shape in self.shapes.values()]
        self.size = sum(self._lengths)
        self._learning: Tensor | None = None
        if device.type != "meta":
            definition.module.to(device)

    def zeros(self, runs: int) -> Tensor:
        return torch.zeros(runs, self.size, device=self.device)

    def forward(
        self, weights: Tensor, states: Tensor, noise: Tensor | None = None, learning: bool = False
    ) -> Tensor:
        """Stored states [runs, batch, values] to [runs, batch, outputs]. `learning` allows for `backward`."""
        if learning:
            if self._learning is None:
                self._learning = weights.detach().requires_grad_()
            weights = self._learning
        inputs = (weights, states) if noise is None else (weights, states, noise)
        if self._together and len(weights) > 1:
            return torch.vmap(self._of_member)(*inputs)
        return torch.stack([self._of_member(*own) for own in zip(*inputs, strict=True)])

    def _of_member(self, weights: Tensor, states: Tensor, *noise: Tensor) -> Tensor:
        definition, pieces = (
            self.definition,
            zip(self.shapes.items(), weights.split(self._lengths), strict=True),
        )
        parameters = {name: piece[: shape.numel()].view(shape) for (name, shape), piece in pieces}
        scaled = (states * definition.scale).unflatten(1, definition.shape)
        if not definition.autocast:
            return functional_call(definition.module, parameters, (scaled, *noise))
        with torch.autocast(self.device.type, torch.bfloat16, cache_enabled=False):
            return functional_call(definition.module, parameters, (scaled, *noise)).float()

    def backward(self, loss: Tensor, gradients: Tensor) -> None:
        """Overwrite `gradients` with the loss's, through all the learning passes since the last call."""
        weights, self._learning = self._learning, None
        assert weights is not None
        gradients.copy_(torch.autograd.grad(loss, weights)[0])

    def views(self, weights: Tensor) -> dict[str, Tensor]:
        """One member's parameters, each with its values in the definition's order."""
        starts = accumulate(self._lengths, initial=0)
        return {
            name: weights[start : start + shape.numel()]
            for (name, shape), start in zip(self.shapes.items(), starts, strict=False)
        }

    def export(self, weights: Tensor) -> dict[str, Tensor]:
        """A copy of one member's parameters, as the definition has them."""
        return {
            name: view.clone(memory_format=torch.contiguous_format).view(self.shapes[name])
            for name, view in self.views(weights).items()
        }

    def load(self, weights: Tensor, parameters: dict[str, Tensor]) -> None:
        for name, view in self.views(weights).items():
            view.copy_(parameters[name].reshape(view.shape))

    def state_dict(self, weights: Tensor) -> dict[str, Tensor]:
        """The definition's whole state dict on the CPU, with what is fixed or tied."""
        module, learned = self.definition.module, self.export(weights)
        names = {id(parameter): name for name, parameter in module.named_parameters()}
        return {
            key: (learned[names[id(tensor)]] if tensor.requires_grad else tensor).detach().cpu()
            for key, tensor in module.state_dict(keep_vars=True).items()
        }

    def state(self, weights: Tensor) -> State:
        return {name: tensor.cpu().numpy() for name, tensor in self.export(weights).items()}

    def restore(self, weights: Tensor, state: State) -> None:
        self.load(weights, {name: torch.from_numpy(array) for name, array in state.items()})
