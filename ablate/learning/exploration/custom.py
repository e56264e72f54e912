"""A user's own exploration rule: one instance for each member, so that members cannot mix."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ablate.config import Config
from ablate.errors import UsageError
from ablate.learning.acting import QValues
from ablate.learning.exploration.epsilon import EpsilonGreedy
from ablate.plugins import instantiate, require_method
from ablate.state import State, attributes_of
from ablate.streams import generator


class CustomExploration(EpsilonGreedy):
    def __init__(self, members: Sequence[Config], q_values: QValues, actions: int) -> None:
        super().__init__(members, q_values, actions)
        self._part = self._config.explore
        self._instances = [instantiate(self._part) for _ in members]
        require_method(self._part, self._instances[0], "choose", "q", "step", "rng")

    def act(self, states: np.ndarray, legal: np.ndarray | None, step: int) -> np.ndarray:
        if step <= self._config.learn_start:
            return super().act(states, legal, step)
        q = self._q_values(states).astype(float)
        q[~np.isfinite(q)] = 0  # a diverged member plays on, unrecorded
        if legal is not None:
            q[~legal] = -np.inf
        rngs = (generator(seed, "exploration/own", step) for seed in self._seeds)
        return np.array([self._choose(*own, step) for own in zip(self._instances, q, rngs, strict=True)])

    def _choose(self, instance: Any, q: np.ndarray, rng: np.random.Generator, step: int) -> np.ndarray:
        actions = np.asarray(instance.choose(q.copy(), step, rng))
        if actions.shape != (len(q),) or actions.dtype.kind not in "iu":
            got = f"{actions.dtype} of shape {actions.shape}"
        elif (
            actions.min() < 0 or actions.max() >= q.shape[1] or np.isinf(q[np.arange(len(q)), actions]).any()
        ):
            got = f"{actions.tolist()}, with an action that is not legal"
        else:
            return actions.astype(np.int64)
        raise UsageError(
            f"{self._part.cls}.choose must map Q-values of shape {q.shape} to integers of shape ({len(q)},), "
            f"an action for each game. It returned {got}."
        )

    def state(self, member: int) -> State:
        return attributes_of(self._instances[member], self._part.cls)

    def restore(self, member: int, state: State) -> None:
        vars(self._instances[member]).update(state)
