"""A user's own rule, shown one member's [batch, actions] at a time so that members cannot mix."""

import torch
from torch import Tensor

from ablate.config import Part
from ablate.errors import UsageError
from ablate.learning.bootstrap.rule import Rule
from ablate.learning.outputs import Outputs
from ablate.networks.custom import described
from ablate.plugins import instantiate, require_method


class CustomRule(Rule):
    def __init__(self, part: Part, actions: int, device: torch.device) -> None:
        self._rule = instantiate(part)
        self._uses_online = getattr(self._rule, "uses_online", True)
        require_method(part, self._rule, "value", "online", "target")
        batch = actions + 1  # so that a mix-up of the two axes shows
        online, target = torch.rand(2, batch, actions, generator=torch.Generator().manual_seed(0)).to(device)
        value = self._rule.value(online, target)
        if not isinstance(value, Tensor) or value.shape != (batch,):
            raise UsageError(
                f"{part.cls}.value must map Q-values of shape {(batch, actions)} to a tensor of shape "
                f"({batch},), one value for each state. It returned {described(value)}."
            )
        if not torch.equal(value, self._rule.value(online, target)):
            raise UsageError(
                f"{part.cls}.value must depend on its arguments alone, or runs could not repeat or resume."
            )

    def value(self, outputs: Outputs) -> Tensor:
        target = outputs.q_target_next
        online = outputs.q_online_next if self._uses_online else target
        return torch.stack([self._rule.value(*pair) for pair in zip(online, target, strict=True)])
