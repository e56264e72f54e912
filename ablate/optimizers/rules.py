"""Each rule gives the direction to step against, and its two running averages.

They are written once: for tensors, and for the single values that `kernels/` compiles them for.
"""

from typing import Any

from ablate.config import Config

Step = tuple[Any, Any, Any]


def sqrt(x: Any) -> Any:
    return x.sqrt()


def rmsprop(gradient: Any, mean: Any, square: Any, constants: Any) -> Step:
    """Centred, without momentum. The paper has epsilon inside the root; torch and MinAtar have it outside."""
    keep, take, eps_inside, eps_outside = constants[:4]
    mean = keep * mean + take * gradient
    square = keep * square + take * gradient * gradient
    variance = abs(square - mean * mean)  # rounding can take it below zero
    return gradient / (sqrt(variance + eps_inside) + eps_outside), mean, square


def adam(gradient: Any, mean: Any, square: Any, constants: Any) -> Step:
    """Kingma and Ba 2015."""
    keep1, take1, keep2, take2, unbias1, unbias2, eps = constants
    mean = keep1 * mean + take1 * gradient
    square = keep2 * square + take2 * gradient * gradient
    return mean * unbias1 / (sqrt(square * unbias2) + eps), mean, square


def sgd(gradient: Any, mean: Any, square: Any, constants: Any) -> Step:
    """With heavy-ball momentum, as in torch."""
    mean = constants[0] * mean + gradient
    return mean, mean, square


RULES = {"rmsprop": rmsprop, "adam": adam, "sgd": sgd}


def constants_at(config: Config, update: Any) -> tuple[Any, ...]:
    """The chosen rule's `constants` for that update, counted from 1."""
    if config.optimizer.name == "adam":
        b1, b2 = config.adam.beta1, config.adam.beta2
        return b1, 1 - b1, b2, 1 - b2, 1 / (1 - b1**update), 1 / (1 - b2**update), config.adam.eps
    if config.optimizer.name == "sgd":
        return (config.sgd.momentum,)
    settings = config.rmsprop
    return settings.decay, 1 - settings.decay, settings.eps_inside, settings.eps_outside
