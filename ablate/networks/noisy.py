"""The layers of explore=noisy: factorised Gaussian noise (Fortunato et al. 2018, "Noisy networks for
exploration")."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional


def draw_noise(random: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """The paper's f(x) = sign(x) √|x| of standard normal draws."""
    normal = random.standard_normal(shape, np.float32)
    return np.copysign(np.sqrt(np.abs(normal)), normal)


class NoisyDense(nn.Linear):
    def __init__(self, inputs: int, units: int) -> None:
        super().__init__(inputs, units)
        self.weight_sigma = nn.Parameter(torch.zeros(units, inputs))
        self.bias_sigma = nn.Parameter(torch.zeros(units))

    def forward(self, x: Tensor, noise: Tensor | None = None) -> Tensor:
        """`noise` has a number for each input, then one for each unit."""
        weight, bias = self.weight, self.bias
        if noise is not None:
            of_inputs, of_units = noise.split([self.in_features, self.out_features])
            weight = weight + self.weight_sigma * torch.outer(of_units, of_inputs)
            bias = bias + self.bias_sigma * of_units
        return functional.linear(x.flatten(1), weight.to(x.dtype), bias.to(x.dtype))
