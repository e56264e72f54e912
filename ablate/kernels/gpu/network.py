"""A `Network` that runs its definition under `torch.vmap`."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor
from torch.func import functional_call

from ablate.networks.network import Definition, Network


class BatchedNetwork(Network):
    def __init__(
        self,
        definition: Definition,
        device: torch.device,
        layers: Callable[[], AbstractContextManager] = nullcontext,
    ) -> None:
        """`layers` may put quicker functions in the place of torch's."""
        super().__init__(definition, device)
        self._layers = layers
        self._learning: dict[str, Tensor] = {}

    def forward(
        self, weights: Tensor, states: Tensor, noise: Tensor | None = None, learning: bool = False
    ) -> Tensor:
        parameters = self._parameters(weights)
        if learning:
            self._learning = self._learning or {n: p.detach().requires_grad_() for n, p in parameters.items()}
            parameters = self._learning
        inputs = (self._scaled(states), *(() if noise is None else (noise,)))
        return torch.vmap(self._of_member)(parameters, inputs)

    def _of_member(self, parameters: dict[str, Tensor], inputs: tuple[Tensor, ...]) -> Tensor:
        with self._layers():
            return functional_call(self.module, parameters, inputs)

    def _parameters(self, weights: Tensor) -> dict[str, Tensor]:
        return {name: view.unflatten(1, self.shapes[name]) for name, view in self.views(weights).items()}

    def backward(self, loss: Tensor, gradients: Tensor) -> None:
        parameters, self._learning = self._learning, {}
        found = torch.autograd.grad(loss, list(parameters.values()))
        for view, gradient in zip(self._parameters(gradients).values(), found, strict=True):
            view.copy_(gradient)
