"""The optimisers' rules, compiled into one pass over the weights."""

from types import FunctionType

import triton
import triton.language as tl

from ablate.optimizers.optimizer import Optimizer
from ablate.optimizers.rules import RULES, constants_at

_BLOCK = 1024


@triton.jit
def _sqrt(x: tl.tensor) -> tl.tensor:
    return tl.sqrt_rn(x)


@triton.jit
def _abs(x: tl.tensor) -> tl.tensor:
    return tl.abs(x)


# What the names in the rules mean to Triton.
_NAMES = {"__name__": __name__, "tl": tl, "Any": tl.tensor, "Step": tl.tuple, "sqrt": _sqrt, "abs": _abs}
_COMPILED = {name: triton.jit(FunctionType(rule.__code__, _NAMES)) for name, rule in RULES.items()}


class FusedOptimizer(Optimizer):
    def _step(self) -> None:
        self._updates += 1
        runs, size = self._weights.shape
        _step[triton.cdiv(size, _BLOCK), runs](
            *(self._weights, self._gradients, self._means, self._squares, size, self._rates),
            (self._share_of_rate(self._updates), *constants_at(self._config, self._updates)),
            _COMPILED[self._config.optimizer.name],
            _BLOCK,
        )


@triton.jit
def _step(
    weights: tl.tensor,
    gradients: tl.tensor,
    means: tl.tensor,
    squares: tl.tensor,
    size: tl.tensor,
    rates: tl.tensor,
    numbers: tl.tuple,
    rule: tl.constexpr,
    block: tl.constexpr,
) -> None:
    member, index = tl.program_id(1).to(tl.int64), tl.program_id(0) * block + tl.arange(0, block)
    at, inside = member * size + index, index < size
    values = [_value(number) for number in numbers]
    direction, mean, square = rule(
        tl.load(gradients + at, inside),
        tl.load(means + at, inside),
        tl.load(squares + at, inside),
        values[1:],
    )
    tl.store(means + at, mean, inside)
    tl.store(squares + at, square, inside)
    tl.store(
        weights + at, tl.load(weights + at, inside) - tl.load(rates + member) * values[0] * direction, inside
    )


@triton.jit
def _value(number: tl.tensor) -> tl.tensor:
    """One that changes from update to update is in a tensor, or a graph would keep the first."""
    if isinstance(number, tl.tensor) and number.dtype.is_ptr():
        number = tl.load(number)
    return tl.cast(number, tl.float32)
