"""Any `torch.optim` class as the optimiser: one instance for each member, so that members cannot mix."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ablate.config import Config, Part
from ablate.errors import UsageError
from ablate.networks.q_function import QFunction
from ablate.optimizers.optimizer import Optimizer
from ablate.plugins import load_class, require_method
from ablate.state import State, can_be_saved


class CustomOptimizer(Optimizer):
    def __init__(self, members: Sequence[Config], online: QFunction) -> None:
        super().__init__(members, online)
        self._part, self._lrs = members[0].optimizer, [member.lr for member in members]
        # Copies, so that the class sees them as it would in a torch module.
        self._parameters = [self._network.export(weights) for weights in self._weights]
        self._instances = [
            _instance(self._part, list(parameters.values()), lr)
            for parameters, lr in zip(self._parameters, self._lrs, strict=True)
        ]

    def _step(self) -> None:
        self._updates += 1
        share = self._share_of_rate(float(self._updates))
        for member, (parameters, instance) in enumerate(zip(self._parameters, self._instances, strict=True)):
            for name, gradient in self._network.export(self._gradients[member]).items():
                parameters[name].grad = gradient
            if share != 1:
                instance.param_groups[0]["lr"] = share * self._lrs[member]
            instance.step()
            self._network.load(self._weights[member], parameters)

    def state(self, member: int) -> State:
        saved = self._instances[member].state_dict()
        return {
            "steps": int(self._updates),
            "state": {str(index): self._plain(own) for index, own in saved["state"].items()},
            # Settings that JSON would change, such as tuples, are as the constructor left them.
            "group": {key: value for key, value in saved["param_groups"][0].items() if can_be_saved(value)},
        }

    def _plain(self, state: dict[str, Any]) -> State:
        plain = {
            key: value.cpu().numpy() if isinstance(value, Tensor) else value for key, value in state.items()
        }
        if unfit := [key for key, value in plain.items() if not can_be_saved(value)]:
            raise UsageError(
                f"{self._part.cls} could not resume: its state '{unfit[0]}' is a {type(plain[unfit[0]]).__name__}. "
                "Keep state in tensors and numbers."
            )
        return plain

    def restore(self, member: int, state: State) -> None:
        """After the weights have been."""
        for name, values in self._network.export(self._weights[member]).items():
            self._parameters[member][name].copy_(values)
        instance = self._instances[member]
        tensors = {
            int(index): {
                key: torch.from_numpy(v) if isinstance(v, np.ndarray) else v for key, v in own.items()
            }
            for index, own in state["state"].items()
        }
        group = instance.state_dict()["param_groups"][0] | state["group"]
        instance.load_state_dict({"state": tensors, "param_groups": [group]})
        self._updates.fill_(state["steps"])


def _instance(part: Part, parameters: list[Tensor], lr: float) -> torch.optim.Optimizer:
    cls = load_class(part)
    if not issubclass(cls, torch.optim.Optimizer):
        raise UsageError(f"{part.cls} must be a subclass of torch.optim.Optimizer.")
    if "lr" in part.options:
        raise UsageError("The learning rate is the setting lr. Remove it from the optimiser's options.")
    try:
        inspect.signature(cls).bind(parameters, lr=lr, **part.options)
    except TypeError as error:
        raise UsageError(f"{part.cls} must take the parameters, lr and its options: {error}.") from None
    try:
        instance = cls(parameters, lr=lr, **part.options)
    except ValueError as error:  # how torch's optimisers refuse a setting
        raise UsageError(f"{part.cls} refuses its settings: {error}") from None
    require_method(part, instance, "step")
    return instance
