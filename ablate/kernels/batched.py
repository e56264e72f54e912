"""A `Network` for a GPU: one launch serves the whole cohort in each layer, convolutions too."""

import torch
from torch import Tensor
from torch.func import functional_call

from ablate.networks.network import Definition, Network


class BatchedNetwork(Network):
    def __init__(self, definition: Definition, device: torch.device) -> None:
        super().__init__(definition, device)
        self._learning: Tensor | None = None

    def forward(
        self, weights: Tensor, states: Tensor, noise: Tensor | None = None, learning: bool = False
    ) -> Tensor:
        if learning:
            if self._learning is None:
                self._learning = weights.detach().requires_grad_()
            weights = self._learning
        inputs = (weights, self._scaled(states), *(() if noise is None else (noise,)))
        if len(weights) == 1:  # spared the copies that grouped convolutions need
            return self._of_member(*(tensor.squeeze(0) for tensor in inputs)).unsqueeze(0)
        return torch.vmap(self._of_member)(*inputs)

    def _of_member(self, weights: Tensor, *inputs: Tensor) -> Tensor:
        parameters = {name: view.view(self.shapes[name]) for name, view in self.views(weights).items()}
        return functional_call(self.module, parameters, inputs)

    def backward(self, loss: Tensor, gradients: Tensor) -> None:
        weights, self._learning = self._learning, None
        assert weights is not None
        gradients.copy_(torch.autograd.grad(loss, weights)[0])
