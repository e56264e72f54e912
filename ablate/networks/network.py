"""A network's definition, run for all the members of a cohort with the weights of each."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ablate.state import State

ALIGNMENT = 32  # floats: whole cache lines and whole vectors, so a member's place changes no rounding


@dataclass(frozen=True)
class Definition:
    build: Callable[[], nn.Module]  # one from float states [batch, *shape] to [batch, outputs]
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

    def __init__(self, definition: Definition, device: torch.device) -> None:
        self.definition, self.device, self.module = definition, device, definition.build()
        self.shapes = {name: p.shape for name, p in self.module.named_parameters() if p.requires_grad}
        # Each parameter, then the gap up to the next.
        sizes = [shape.numel() for shape in self.shapes.values()]
        self._pieces = [length for size in sizes for length in (size, aligned(size) - size)]
        self.size = sum(self._pieces)
        self._modules: dict[Tensor, list[nn.Module]] = {}
        self._learners: list[nn.Module] = []

    def zeros(self, runs: int) -> Tensor:
        return torch.zeros(runs, self.size, device=self.device)

    def forward(
        self, weights: Tensor, states: Tensor, noise: Tensor | None = None, learning: bool = False
    ) -> Tensor:
        """Stored states [runs, batch, values] to [runs, batch, outputs]. `learning` allows for `backward`."""
        modules, outputs = self._modules_of(weights), []
        if learning:
            self._learners = modules
        autocast = torch.autocast(self.device.type, torch.bfloat16, cache_enabled=False)
        with torch.set_grad_enabled(learning), autocast if self.definition.autocast else nullcontext():
            for member, (module, own) in enumerate(zip(modules, states, strict=True)):
                inputs = (self._scaled(own),) if noise is None else (self._scaled(own), noise[member])
                outputs.append(module(*inputs))
        return torch.stack(outputs).float()

    def _scaled(self, states: Tensor) -> Tensor:
        return (states * self.definition.scale).unflatten(-1, self.definition.shape)

    def _modules_of(self, weights: Tensor) -> list[nn.Module]:
        """One for each member, whose parameters lie in `weights`."""
        if weights not in self._modules:
            self._modules[weights] = [self.definition.build().to(self.device) for _ in weights]
            for module, own in zip(self._modules[weights], weights, strict=True):
                for name, view in self.views(own).items():
                    module.get_parameter(name).data = view.view(self.shapes[name])
        return self._modules[weights]

    def backward(self, loss: Tensor, gradients: Tensor) -> None:
        """Overwrite `gradients` with the loss's, through all the learning passes since the last call."""
        parameters = [p for module in self._learners for p in module.parameters() if p.requires_grad]
        found = iter(torch.autograd.grad(loss, parameters, materialize_grads=True))
        for own in gradients:
            for view in self.views(own).values():
                view.copy_(next(found).flatten())

    def views(self, weights: Tensor) -> dict[str, Tensor]:
        """One member's parameters, each with its values in the definition's order."""
        return dict(zip(self.shapes, weights.split(self._pieces)[::2], strict=True))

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
        module, learned = self.module, self.export(weights)
        names = {id(parameter): name for name, parameter in module.named_parameters()}
        return {
            key: (learned[names[id(tensor)]] if tensor.requires_grad else tensor).detach().cpu()
            for key, tensor in module.state_dict(keep_vars=True).items()
        }

    def state(self, weights: Tensor) -> State:
        return {name: tensor.cpu().numpy() for name, tensor in self.export(weights).items()}

    def restore(self, weights: Tensor, state: State) -> None:
        self.load(weights, {name: torch.from_numpy(array) for name, array in state.items()})
