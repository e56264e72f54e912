"""States gathered by random play before training, on which Q is watched (the paper's Figure 2)."""

from collections.abc import Sequence

import numpy as np

from ablate.config import Config
from ablate.envs.lanes import Lanes
from ablate.streams import Uniforms

_SPACING = 2


def gather_held_out(members: Sequence[Config], games: Lanes) -> np.ndarray:
    """[runs, eval.held_out, values]"""
    draws = Uniforms([member.seed for member in members], "held-out/actions", (1,))
    states = np.empty((len(members), members[0].eval.held_out, games.states.shape[2]), games.states.dtype)
    games.reset("held-out")
    for index in range(states.shape[1]):
        for step in range(index * _SPACING, (index + 1) * _SPACING):
            games.step((draws.at(step) * games.spec.actions).astype(np.int64))
        states[:, index] = games.states[:, 0]
    return states
