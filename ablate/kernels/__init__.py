"""Everything that is written for speed alone. Each kernel is tested against the plain code that it replaces.

The rest of the package sees only this file.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from ablate.config import Config
from ablate.envs.game import Spec
from ablate.kernels.gpu.graph import WARM_UP_CALLS, Graphed
from ablate.kernels.gpu.network import BatchedNetwork
from ablate.kernels.gpu.trial import triton_works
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
    if not triton_works(device):
        return BatchedNetwork(definition, device)
    from ablate.kernels.gpu.layers import AsProducts

    return BatchedNetwork(definition, device, AsProducts)


def fastest_optimizer(members: Sequence[Config], online: QFunction, threads: int) -> Optimizer:
    if online.weights.is_cpu:
        return CompiledOptimizer(members, online, threads)
    if not triton_works(online.weights.device):
        return Optimizer(members, online)
    from ablate.kernels.gpu.optimizer import FusedOptimizer

    return FusedOptimizer(members, online)


def fastest_call(
    function: Callable[[], Tensor], config: Config, device: torch.device
) -> Callable[[], Tensor]:
    """For a function of fixed tensors that is called again and again. Its result lasts until the next call."""
    if config.optimizer.cls:  # which reads values back
        return function
    # A user's code may branch, and a recording or a graph would go on taking the first branch.
    is_built_in = not (config.q.cls or config.head.cls or config.double.cls)
    if device.type == "cuda":
        wants_graph = is_built_in if config.cuda_graph == "auto" else config.cuda_graph
        return Graphed(function) if wants_graph else function
    return Recorded(function) if is_built_in else function
