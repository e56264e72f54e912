"""The built-in Q-network: convolutions, then dense layers, with ReLU between. model.pt is its state dict."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ablate.networks.geometry import Architecture
from ablate.networks.layer_norm import ChannelNorm
from ablate.networks.noisy import NoisyDense
from ablate.streams import generator


class Conv(nn.Conv2d):
    def forward(self, x: Tensor, noise: Tensor | None = None) -> Tensor:
        assert self.bias is not None
        return functional.conv2d(x, self.weight.to(x.dtype), self.bias.to(x.dtype), self.stride)


class Dense(nn.Linear):
    def forward(self, x: Tensor, noise: Tensor | None = None) -> Tensor:
        return functional.linear(x.flatten(1), self.weight.to(x.dtype), self.bias.to(x.dtype))


class QNetwork(nn.Module):
    def __init__(self, architecture: Architecture, bf16: bool = False) -> None:
        super().__init__()
        self.architecture, self.bf16 = architecture, bf16
        dense = NoisyDense if architecture.noisy else Dense
        for layer in architecture.layers:
            if layer.size:
                self.add_module(layer.name, Conv(layer.input[0], layer.units, layer.size, layer.stride))
            else:
                self.add_module(layer.name, dense(layer.fan_in, layer.units))
            if architecture.norm and layer.name != "output":
                self.add_module(f"{layer.name}_norm", ChannelNorm(layer.units))

    def forward(self, states: Tensor, noise: Tensor | None = None) -> Tensor:
        """[batch, *shape] to [batch, outputs]. Without `noise`, noisy layers use their mean weights."""
        layers = self.architecture.layers
        sizes = list(map(self.architecture.noise_of, layers))
        noises = [None] * len(layers) if noise is None else noise.split(sizes)
        x = states.bfloat16() if self.bf16 else states
        for layer, own_noise in zip(layers[:-1], noises, strict=False):
            x = self.get_submodule(layer.name)(x, own_noise)
            if self.architecture.norm:
                x = self.get_submodule(f"{layer.name}_norm")(x)
            x = x.relu()
        # Always in full precision: bf16 is coarser than the gaps between actions' values.
        return self.get_submodule("output")(x.to(states.dtype), noises[-1])

    def initial(self, seed: int, init: str = "paper", sigma: float = 0.5) -> dict[str, Tensor]:
        """A state dict. Norms and noise draw nothing, so switching them on changes no other weight."""
        random, values = generator(seed, "weights"), dict(self.state_dict())
        for layer in self.architecture.layers:
            bound = layer.fan_in**-0.5
            for name in (f"{layer.name}.weight", f"{layer.name}.bias"):
                shape = values[name].shape
                if init == "paper":
                    drawn = random.uniform(-bound, bound, shape)
                elif name.endswith("weight"):
                    drawn = random.normal(0, 2**0.5 * bound, shape)
                else:
                    drawn = np.zeros(shape)
                values[name] = torch.from_numpy(drawn).float()
                if f"{name}_sigma" in values:
                    values[f"{name}_sigma"] = torch.full(shape, sigma * bound)
        return values
