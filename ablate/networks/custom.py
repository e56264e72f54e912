"""A user's own `torch.nn.Module` as the network."""

import torch
from torch import Tensor, nn

from ablate.config import Part
from ablate.errors import UsageError
from ablate.plugins import instantiate, load_class, require_method
from ablate.streams import generator


def build_module(part: Part, shape: tuple[int, ...], outputs: int, seed: int) -> nn.Module:
    if not issubclass(load_class(part), nn.Module):
        raise UsageError(f"{part.cls} must be a subclass of torch.nn.Module.")
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(generator(seed, "weights").integers(2**63)))
        return instantiate(part, shape=shape, actions=outputs)


def check_module(part: Part, shape: tuple[int, ...], outputs: int) -> None:
    name, module = part.cls, build_module(part, shape, outputs, seed=0)
    if type(module).forward is nn.Module.forward:
        raise UsageError(f"{name} must have a method forward(self, states).")
    require_method(part, module, "forward", "states")
    if not any(parameter.requires_grad for parameter in module.parameters()):
        raise UsageError(f"{name} has no parameters to learn. Keep its layers as attributes.")
    states = torch.rand(3, *shape, generator=torch.Generator().manual_seed(0))
    with torch.random.fork_rng(devices=[]):
        random_state = torch.get_rng_state()
        q = module(states)
        draws = not torch.equal(random_state, torch.get_rng_state())
    if not isinstance(q, Tensor) or q.shape != (3, outputs):
        raise UsageError(
            f"{name} must map states of shape {tuple(states.shape)} to Q-values of shape "
            f"(3, {outputs}), as many as its argument `actions`. It returned {described(q)}."
        )
    other = _fixed(build_module(part, shape, outputs, seed=1))
    if draws or any(not torch.equal(tensor, other[key]) for key, tensor in _fixed(module).items()):
        raise UsageError(
            f"{name} must depend on its learned parameters alone, or runs could not repeat or resume. "
            "Remove dropout, noise, running statistics and random fixed weights (LayerNorm is fine)."
        )


def _fixed(module: nn.Module) -> dict[str, Tensor]:
    return {name: t for name, t in module.state_dict(keep_vars=True).items() if not t.requires_grad}


def described(value: object) -> str:
    """What a user's method returned, for a message."""
    return f"shape {tuple(value.shape)}" if isinstance(value, Tensor) else f"a {type(value).__name__}"
