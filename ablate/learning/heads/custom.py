"""A user's own loss or head, shown one member's minibatch at a time so that members cannot mix."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ablate.config import Part
from ablate.errors import UsageError, suggest
from ablate.learning.bootstrap.rule import Rule
from ablate.learning.heads.head import Head
from ablate.learning.outputs import Outputs
from ablate.learning.transition import Transition
from ablate.networks.custom import described
from ablate.plugins import instantiate, require_method

_OUTPUTS = ("online", "target", "online_next", "target_next")


class _Lazy:
    """Has the attributes in `names`, each made when it is first read."""

    def __init__(self, names: tuple[str, ...], make: Callable[[str], Any]) -> None:
        self._names, self._make = names, make

    def __getattr__(self, name: str) -> Any:
        if name not in self._names:
            raise AttributeError(f"There is no '{name}'. {suggest(name, self._names)}")
        setattr(self, name, value := self._make(name))
        return value


class CustomHead(Head):
    def __init__(self, part: Part, shape: tuple[int, ...], scale: float, actions: int) -> None:
        self._name, self._head, self._shape, self._scale = part.cls, instantiate(part), shape, scale
        self.rule, self.atoms, self._actions = Rule(), getattr(self._head, "atoms", None), actions
        require_method(part, self._head, "loss", "batch", "outputs")
        if self.atoms:
            require_method(part, self._head, "q_values", "outputs")

    def q_values(self, outputs: Tensor) -> Tensor:
        if not hasattr(self._head, "q_values"):
            return outputs
        shape = (outputs.shape[1], self._actions)
        return torch.stack([self._checked("q_values", self._head.q_values(own), shape) for own in outputs])

    def loss(self, batch: Transition, outputs: Outputs) -> tuple[Tensor, Tensor]:
        losses, errors, shape = [], [], (batch.action.shape[1],)
        for member in range(len(batch.action)):
            answer = self._head.loss(
                _Lazy(Transition._fields, partial(self._of_batch, batch, member)),
                _Lazy(_OUTPUTS, partial(self._of_outputs, outputs, member)),
            )
            loss, error = answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, answer)
            losses.append(self._checked("loss", loss, shape))
            errors.append(self._checked("loss", error, shape))
        if not losses[0].requires_grad:
            raise UsageError(f"{self._name}.loss must depend on outputs.online, or nothing could be learned.")
        return torch.stack(losses), torch.stack(errors)

    def _of_batch(self, batch: Transition, member: int, name: str) -> Tensor | None:
        if (values := getattr(batch, name)) is None:
            return None
        if name.endswith("state"):
            return (values[member] * self._scale).unflatten(1, self._shape)
        return values[member].clone()

    def _of_outputs(self, outputs: Outputs, member: int, name: str) -> Tensor:
        are_q_values = name != "online" and not hasattr(self._head, "q_values")  # so the mask can hold
        return getattr(outputs, f"q_{name}" if are_q_values else name)[member]

    def _checked(self, method: str, value: Any, shape: tuple[int, ...]) -> Tensor:
        if not isinstance(value, Tensor) or value.shape != shape:
            each = "a loss for each transition" if method == "loss" else "a value for each state and action"
            raise UsageError(
                f"{self._name}.{method} must return a tensor of shape {shape}, {each}. "
                f"It returned {described(value)}."
            )
        return value
