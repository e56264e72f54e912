"""RMSProp and Adam. Each rule is written once, for one value; a CPU runs it compiled and a GPU on tensors."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numba import njit
from numba.extending import overload, register_jitable

from ablate.config import Config
from ablate.networks.rounding import as_array, put
from ablate.networks.weights import Weights
from ablate.state import State


def sqrt(x: Any) -> Any:
    return x.sqrt()


@overload(sqrt)
def _compiled_sqrt(x):  # type: ignore[no-untyped-def]
    return lambda x: np.sqrt(x)


@register_jitable(error_model="numpy")
def rmsprop(gradient: Any, mean: Any, square: Any, constants: Any) -> tuple[Any, Any, Any]:
    """Centred, without momentum. The paper has epsilon inside the root; torch and MinAtar have it outside."""
    keep, take, eps_inside, eps_outside = constants
    mean = keep * mean + take * gradient
    square = keep * square + take * gradient * gradient
    variance = abs(square - mean * mean)  # rounding can take it below zero
    return gradient / (sqrt(variance + eps_inside) + eps_outside), mean, square


@register_jitable(error_model="numpy")
def adam(gradient: Any, mean: Any, square: Any, constants: Any) -> tuple[Any, Any, Any]:
    keep1, take1, keep2, take2, unbias1, unbias2, eps = constants
    mean = keep1 * mean + take1 * gradient
    square = keep2 * square + take2 * gradient * gradient
    return mean * unbias1 / (sqrt(square * unbias2) + eps), mean, square


def _in_one_pass(rule: Callable[..., Any]) -> Callable[..., None]:
    @njit(cache=True, nogil=True, error_model="numpy")
    def step(buffers: Any, rounded: Any, segments: np.ndarray, rates: np.ndarray, constants: Any) -> None:
        for start, stop, member in segments:
            weights, gradients = buffers[0][start:stop], buffers[1][start:stop]
            means, squares, rate = buffers[2][start:stop], buffers[3][start:stop], rates[member]
            for i in range(len(weights)):
                direction, means[i], squares[i] = rule(gradients[i], means[i], squares[i], constants)
                weight = weights[i] = weights[i] - rate * direction
                put(rounded, np.uint64(start + i), weight)

    return step


_COMPILED = {rule: _in_one_pass(rule) for rule in (rmsprop, adam)}


class Optimizer:
    def __init__(
        self, config: Config, rates: Sequence[float], weights: Weights, compiled: bool = True
    ) -> None:
        self._config, self._rule = config, {"rmsprop": rmsprop, "adam": adam}[config.optimizer.name]
        self._weights = weights
        self.gradients, self._means, self._squares = (weights.zeros_like() for _ in range(3))
        self._buffers = tuple(w.flat for w in (weights, self.gradients, self._means, self._squares))
        self._segments, self._rates = weights.segments(), np.array(rates, np.float32)
        device = weights.flat.device
        self._steps = torch.zeros((), dtype=torch.float64, device=device)
        self._arrays = None
        if compiled and device.type == "cpu":
            self._arrays, self._host_steps = tuple(b.numpy() for b in self._buffers), self._steps.numpy()
            self._rounded = None if weights.rounded_flat is weights.flat else as_array(weights.rounded_flat)
        else:
            self._rate_of_each = weights.zeros_like()
            for tensor in self._rate_of_each.tensors.values():
                tensor.view(len(rates), -1).copy_(torch.from_numpy(self._rates)[:, None])

    def _constants(self, steps: Any) -> tuple[Any, ...]:
        if self._rule is rmsprop:
            settings = self._config.rmsprop
            return settings.decay, 1 - settings.decay, settings.eps_inside, settings.eps_outside
        b1, b2 = self._config.adam.beta1, self._config.adam.beta2
        return b1, 1 - b1, b2, 1 - b2, 1 / (1 - b1**steps), 1 / (1 - b2**steps), self._config.adam.eps

    def step(self) -> None:
        if self._arrays:
            self._host_steps += 1
            constants = tuple(np.array(self._constants(float(self._host_steps)), np.float32))
            _COMPILED[self._rule](self._arrays, self._rounded, self._segments, self._rates, constants)
        else:
            weights, gradients, means, squares = self._buffers
            direction, mean, square = self._rule(
                gradients, means, squares, self._constants(self._steps.add_(1))
            )
            weights.addcmul_(self._rate_of_each.flat, direction, value=-1)
            means.copy_(mean)
            squares.copy_(square)
            self._weights.changed()

    def state(self, member: int) -> State:
        return {
            "means": self._means.state(member),
            "squares": self._squares.state(member),
            "steps": int(self._steps),
        }

    def restore(self, member: int, state: State) -> None:
        self._means.restore(member, state["means"])
        self._squares.restore(member, state["squares"])
        self._steps.fill_(state["steps"])
