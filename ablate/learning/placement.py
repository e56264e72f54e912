"""Whether a run belongs on a GPU, known without torch."""

from ablate.config import Config
from ablate.envs.game import Spec
from ablate.networks.geometry import Architecture

# In a batch's forward pass. A core does a whole update of this size in the time a GPU needs to launch one.
_WORTH_A_GPU = 20_000_000


def wants_a_gpu(config: Config, spec: Spec) -> bool:
    if config.device != "auto":
        return config.device != "cpu"
    if config.q.cls:
        return spec.is_large
    return Architecture.of(config, spec).multiplications * config.samples_per_update >= _WORTH_A_GPU
