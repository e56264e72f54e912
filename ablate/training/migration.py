"""Reading checkpoints of format 1, which kept the built-in networks' weights as their kernels then laid them out."""

import numpy as np

from ablate.config import Config
from ablate.envs.game import Spec
from ablate.networks.geometry import Architecture
from ablate.state import State


def from_format_1(cohort: State, config: Config, spec: Spec) -> None:
    """Puts a cohort member's state into the definition's layout, in place."""
    if config.q.cls:
        return
    learner = cohort["agent"]["learner"]
    sets = [
        learner["online"],
        learner["target"],
        learner["optimizer"]["means"],
        learner["optimizer"]["squares"],
    ]
    for weights in filter(None, sets):
        for number, layer in enumerate(Architecture.of(config, spec).layers):
            weight = weights[name := f"{layer.name}.weight"]
            if number or weight.ndim == 4:  # channels-last
                weights[name] = np.ascontiguousarray(
                    weight.reshape(layer.units, -1, layer.input[0]).swapaxes(1, 2)
                )
