"""Reading checkpoints of format 1, which kept the built-in networks' weights as their kernels then laid them out."""

import numpy as np

from ablate.config import Config
from ablate.envs.game import Spec
from ablate.networks.geometry import Architecture
from ablate.state import State
from ablate.training.training_log import spacing


def from_format_1(cohort: State, config: Config, spec: Spec) -> None:
    """Brings a cohort member's state up to date, in place."""
    cohort["log"] = _as_marks(cohort, config)
    if not config.q.cls:
        _lay_out_weights(cohort["agent"]["learner"], config, spec)


def _as_marks(cohort: State, config: Config) -> State:
    """Its sums began anew at each row of train.csv. So they are totals from the last row, with no marks before."""
    marks = np.full((-(-cohort["logged_step"] // spacing(config.steps)[0]) + 1, 3), np.nan)
    marks[-1] = 0
    totals = [cohort["_episodes"], cohort["_returns"], 0]
    return {"steps": config.steps, "totals": totals, "marks": marks, "seconds": np.zeros(len(marks))}


def _lay_out_weights(learner: State, config: Config, spec: Spec) -> None:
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
