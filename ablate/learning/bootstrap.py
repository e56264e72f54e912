"""Bootstrap rules: from the next state's Q-values, [..., actions], to the value that is backed up, [...]."""

from typing import Protocol

import torch
from torch import Tensor

from ablate.config import Part
from ablate.errors import UsageError
from ablate.plugins import instantiate, require_method


class Rule(Protocol):
    uses_online: bool  # if not, the online network's forward pass is saved

    def value(self, online: Tensor, target: Tensor) -> Tensor: ...


class Maximum:
    """double=off"""

    uses_online = False

    def value(self, online: Tensor, target: Tensor) -> Tensor:
        return target.amax(-1)


class Double:
    """double=on (van Hasselt et al. 2016): the online network chooses, and the target network values."""

    uses_online = True

    def value(self, online: Tensor, target: Tensor) -> Tensor:
        return target.gather(-1, online.argmax(-1, keepdim=True)).squeeze(-1)


class CustomRule:
    """A user's own rule, shown one member's [batch, actions] at a time so that members cannot mix."""

    def __init__(self, part: Part, actions: int) -> None:
        self._rule = instantiate(part)
        self.uses_online = getattr(self._rule, "uses_online", True)
        require_method(part, self._rule, "value", "online", "target")
        batch = actions + 1  # so that a mix-up of the two axes shows
        online, target = torch.rand(2, batch, actions, generator=torch.Generator().manual_seed(0))
        value = self._rule.value(online, target)
        if not isinstance(value, Tensor) or value.shape != (batch,):
            got = f"shape {tuple(value.shape)}" if isinstance(value, Tensor) else f"a {type(value).__name__}"
            raise UsageError(
                f"{part.cls}.value must map Q-values of shape {(batch, actions)} to a tensor of shape "
                f"({batch},), one value for each state. It returned {got}."
            )
        if not torch.equal(value, self._rule.value(online, target)):
            raise UsageError(
                f"{part.cls}.value must depend on its arguments alone, or runs could not repeat or resume."
            )

    def value(self, online: Tensor, target: Tensor) -> Tensor:
        return torch.stack([self._rule.value(*pair) for pair in zip(online, target, strict=True)])
