"""The sizes of the built-in networks, known without torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple, Self

from ablate.config import Config
from ablate.envs.game import Spec

Convs = Sequence[tuple[int, int, int]]


def feature_maps(shape: tuple[int, ...], convs: Convs) -> list[tuple[int, ...]]:
    """(channels, height, width) of the input and after each convolution."""
    maps = [shape]
    for filters, size, stride in convs:
        maps.append((filters, *((side - size) // stride + 1 for side in maps[-1][1:])))
    return maps


class Layer(NamedTuple):
    name: str
    input: tuple[int, ...]  # (channels, height, width) or (features,), like `output`
    output: tuple[int, ...]
    size: int = 0  # of a convolution's filters; 0 in a dense layer
    stride: int = 0

    @property
    def units(self) -> int:
        return self.output[0]

    @property
    def fan_in(self) -> int:
        return self.input[0] * self.size**2 if self.size else prod(self.input)


@dataclass(frozen=True)
class Architecture:
    shape: tuple[int, ...]  # of a state
    outputs: int
    convs: Convs = ()
    hidden: Sequence[int] = ()
    norm: bool = False
    noisy: bool = False

    @classmethod
    def of(cls, config: Config, spec: Spec, atoms: int | None = None) -> Self:
        """For a user's own network, only `shape` and `outputs` are exact."""
        q = config.q
        assert config.history and q.convs is not None and q.hidden is not None
        return cls(
            spec.stack_shape(config.history),
            (spec.actions + (config.dueling.name == "on")) * (atoms or config.head.atoms or 1),
            q.convs if q.name == "conv" else (),
            () if q.name == "linear" else q.hidden,
            norm=q.norm == "layer",
            noisy=config.explore.name == "noisy",
        )

    @cached_property
    def layers(self) -> list[Layer]:
        maps = feature_maps(self.shape, self.convs)
        layers = [
            Layer(f"conv{index + 1}", maps[index], maps[index + 1], size, stride)
            for index, (_, size, stride) in enumerate(self.convs)
        ]
        widths = {f"dense{number}": units for number, units in enumerate(self.hidden, 1)}
        for name, units in (widths | {"output": self.outputs}).items():
            layers.append(Layer(name, layers[-1].output if layers else self.shape, (units,)))
        return layers

    def noise_of(self, layer: Layer) -> int:
        """How many random numbers the layer takes: one for each input and each unit."""
        return layer.fan_in + layer.units if self.noisy and not layer.size else 0

    @property
    def noise_size(self) -> int:
        return sum(map(self.noise_of, self.layers))

    @property
    def parameter_count(self) -> int:
        affine = sum(
            (each.fan_in + 1) * each.units * (2 if self.noise_of(each) else 1) for each in self.layers
        )
        return affine + 2 * self.norm * sum(layer.units for layer in self.layers[:-1])

    @property
    def activation_count(self) -> int:
        """For one state, itself included."""
        return prod(self.shape) + sum(prod(layer.output) for layer in self.layers)

    @property
    def multiplications(self) -> int:
        """In a forward pass on one state."""
        return sum(layer.fan_in * prod(layer.output) for layer in self.layers)
