"""States gathered by random play before training, on which Q is watched (the paper's Figure 2)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ablate.config import Config
from ablate.envs.lanes import Lanes
from ablate.learning.exploration.epsilon import epsilon_greedy
from ablate.streams import Uniforms

_SPACING = 2


class HeldOut(NamedTuple):
    states: np.ndarray  # [runs, eval.held_out, values]
    legal: np.ndarray  # [runs, eval.held_out, actions]


def gather_held_out(members: Sequence[Config], games: Lanes) -> HeldOut:
    """From one game for each member."""
    draws = Uniforms([member.seed for member in members], "held-out/actions", (1, 1))
    shape, actions = (len(members), members[0].eval.held_out), games.spec.actions
    held_out = HeldOut(
        np.empty((*shape, games.states.shape[2]), games.states.dtype), np.ones((*shape, actions), bool)
    )
    no_preference = np.zeros((len(members), 1, actions), np.float32)
    games.reset("held-out")
    for index in range(shape[1]):
        for step in range(index * _SPACING, (index + 1) * _SPACING):
            games.step(epsilon_greedy(no_preference, games.legal, draws.at(step).repeat(2, 2), 1.0))
        held_out.states[:, index] = games.states[:, 0]
        if games.legal is not None:
            held_out.legal[:, index] = games.legal[:, 0]
    return held_out
