"""Everything that is written for speed alone. Each kernel is tested against the plain code that it replaces.

The rest of the package sees only these two functions.
"""

from collections.abc import Sequence

import torch

from ablate.config import Config
from ablate.kernels.network import CompiledNetwork
from ablate.kernels.optimizer import CompiledOptimizer
from ablate.networks.definition import QNetwork
from ablate.networks.network import Definition, Network
from ablate.networks.q_function import QFunction
from ablate.optimizers.optimizer import Optimizer


def fastest_network(definition: Definition, dtype: str, device: torch.device) -> Network:
    """`dtype` is that of the stored states."""
    if not isinstance(definition.module, QNetwork):
        return Network(definition, device)
    if device.type == "cpu":
        return CompiledNetwork(definition, pixels=dtype == "uint8")
    return Network(definition, device, together=True)


def fastest_optimizer(members: Sequence[Config], online: QFunction) -> Optimizer:
    return (CompiledOptimizer if online.weights.is_cpu else Optimizer)(members, online)
