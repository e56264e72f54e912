"""Everything that is written for speed alone. Each kernel is tested against the plain code that it replaces.

The rest of the package sees only this file.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from ablate.config import Config
from ablate.envs.game import Spec
from ablate.kernels.batched import BatchedNetwork
from ablate.kernels.cuda_graph import WARM_UP_CALLS, Graphed
from ablate.kernels.network import CompiledNetwork
from ablate.kernels.optimizer import CompiledOptimizer
from ablate.kernels.recording import Recorded
from ablate.networks.definition import QNetwork
from ablate.networks.network import Definition, Network
from ablate.networks.q_function import QFunction
from ablate.optimizers.optimizer import Optimizer

FIRST_CALLS = WARM_UP_CALLS + 1  # after this many, a `fastest_call` has been compiled and captured


def fastest_network(definition: Definition, spec: Spec, device: torch.device, threads: int) -> Network:
    if not isinstance(definition.build(), QNetwork):
        return Network(definition, device)
    if device.type == "cpu":
        return CompiledNetwork(definition, pixels=spec.dtype == "uint8", sparse=spec.sparse, threads=threads)
    return BatchedNetwork(definition, device)


def fastest_optimizer(members: Sequence[Config], online: QFunction, threads: int) -> Optimizer:
    return (
        CompiledOptimizer(members, online, threads) if online.weights.is_cpu else Optimizer(members, online)
    )


def fastest_call(
    function: Callable[[], Tensor], config: Config, device: torch.device
) -> Callable[[], Tensor]:
    """For a function of fixed tensors that is called again and again. Its result lasts until the next call."""
    if config.optimizer.cls:  # which reads values back
        return function
    if device.type == "cuda":
        return Graphed(function) if config.cuda_graph else function
    # A user's code may branch on values, and a recording would go on taking the first branch.
    return function if config.q.cls or config.head.cls or config.double.cls else Recorded(function)
