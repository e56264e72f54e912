"""A user's own `torch.nn.Module` as a cohort's Q-function."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call

from ablate.config import Part
from ablate.errors import UsageError
from ablate.networks.base import Network
from ablate.networks.inputs import Inputs
from ablate.networks.weights import Weights
from ablate.plugins import instantiate, load_class, require_method
from ablate.streams import generator


class CustomNetwork(Network):
    """Calls the module once for each member, with that member's weights in place of its own."""

    def __init__(
        self,
        part: Part,
        shape: tuple[int, ...],
        scale: float,
        actions: int,
        device: torch.device,
        dtype: torch.dtype,
    ) -> None:
        if not issubclass(load_class(part), nn.Module):
            raise UsageError(f"{part.cls} must be a subclass of torch.nn.Module.")
        self._part, self._shape, self._actions = part, shape, actions
        self._module = self._build(seed=0)
        self._check()
        self._module.to(device)
        self.shapes = {name: tuple(p.shape) for name, p in self._module.named_parameters() if p.requires_grad}
        self.inputs = Inputs(scale, None, device, torch.float32)
        self.dtype = torch.float32  # autocast does the rounding
        self._autocast = lambda: torch.autocast(
            device.type, dtype, dtype != torch.float32, cache_enabled=False
        )

    def _build(self, seed: int) -> nn.Module:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(generator(seed, "weights").integers(2**63)))
            return instantiate(self._part, shape=self._shape, actions=self._actions)

    def _fixed(self, module: nn.Module) -> dict[str, Tensor]:
        return {n: t for n, t in module.state_dict(keep_vars=True).items() if not t.requires_grad}

    def _check(self) -> None:
        name, module = self._part.cls, self._module
        if type(module).forward is nn.Module.forward:
            raise UsageError(f"{name} must have a method forward(self, states).")
        require_method(self._part, module, "forward", "states")
        if not any(parameter.requires_grad for parameter in module.parameters()):
            raise UsageError(f"{name} has no parameters to learn. Keep its layers as attributes.")
        states = torch.rand(3, *self._shape, generator=torch.Generator().manual_seed(0))
        with torch.random.fork_rng(devices=[]):
            random_state = torch.get_rng_state()
            q = module(states)
            draws = not torch.equal(random_state, torch.get_rng_state())
        if not isinstance(q, Tensor) or q.shape != (3, self._actions):
            got = f"shape {tuple(q.shape)}" if isinstance(q, Tensor) else f"a {type(q).__name__}"
            raise UsageError(
                f"{name} must map states of shape {tuple(states.shape)} to Q-values of shape "
                f"(3, {self._actions}), one for each action. It returned {got}."
            )
        other = self._fixed(self._build(seed=1))
        if draws or any(not torch.equal(t, other[key]) for key, t in self._fixed(module).items()):
            raise UsageError(
                f"{name} must depend on its learned parameters alone, or runs could not repeat or resume. "
                "Remove dropout, noise, running statistics and random fixed weights (LayerNorm is fine)."
            )

    def initial(self, seed: int) -> dict[str, Tensor]:
        return dict(self._build(seed).state_dict())

    def forward(self, weights: Weights, inputs: Tensor, tape: list[Any] | None = None) -> Tensor:
        values = []
        with torch.set_grad_enabled(tape is not None), self._autocast():
            for member, states in enumerate(inputs):
                own = {name: t[member].detach().requires_grad_() for name, t in weights.tensors.items()}
                # A copy, because states and next states overlap and a module may write to its input.
                q = functional_call(self._module, own, states.unflatten(1, self._shape).clone()).float()
                values.append(q.detach())
                if tape is not None:
                    tape.append((q, own))
        return torch.stack(values)

    def backward(self, weights: Weights, tape: list[Any], slope: Tensor, gradients: Weights) -> None:
        for member, (q, own) in enumerate(tape):
            found = torch.autograd.grad(q, list(own.values()), slope[member], materialize_grads=True)
            for name, gradient in zip(own, found, strict=True):
                gradients.tensors[name][member] = gradient

    def export(self, weights: Weights, member: int) -> dict[str, Tensor]:
        names = {
            id(parameter): name for name, parameter in self._module.named_parameters()
        }  # weights may be tied
        return {
            key: (weights.tensors[names[id(t)]][member] if t.requires_grad else t).detach().cpu().clone()
            for key, t in self._module.state_dict(keep_vars=True).items()
        }

    def load(self, weights: Weights, member: int, exported: dict[str, Tensor]) -> None:
        for name, tensor in weights.tensors.items():
            tensor[member] = exported[name]
