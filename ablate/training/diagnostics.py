"""Measurements that explain an effect. They only read, and only now and then, so training is not changed."""

from collections.abc import Callable

import numpy as np
import torch

from ablate.config import Config
from ablate.envs.lineworld import CELLS, optimal_values
from ablate.learning.agent import Agent
from ablate.state import MemberArrays

_PROBE_EVERY = 200  # updates
_PROBED_STATES = 32
_UPDATE_DRIFT, _COPY_DRIFT, _SIMILARITY, _AGE = range(4)


class Diagnostics(MemberArrays):
    saved = ("_sums", "_counts")

    def __init__(self, config: Config, agent: Agent, held_out: np.ndarray) -> None:
        self._config, self._agent, self._held_out = config, agent, held_out
        self._sums, self._counts = np.zeros((len(held_out), 4)), np.zeros((len(held_out), 4))
        spread = np.linspace(0, held_out.shape[1] - 1, _PROBED_STATES).astype(int)
        probed = np.ascontiguousarray(held_out[:, spread])
        self._probed = torch.from_numpy(probed).to(agent.learner.online.flat.device)
        self._typical_state = held_out.mean(1, keepdims=True, dtype=np.float32)
        self._copies_per_update = config.update_every / config.target.period
        self._probe_copy_every = max(1, round(_PROBE_EVERY * self._copies_per_update))

    def watch_update(self, learn: Callable[[int], np.ndarray], step: int) -> None:
        if self._config.updates_by(step) % _PROBE_EVERY:
            learn(step)
            return
        before = self._labels()
        sampled = learn(step)
        self._add(_UPDATE_DRIFT, np.abs(self._labels() - before).mean(1))
        self._add(_AGE, (step - 1 - sampled).mean(1))
        if sampled.shape[1] > 1:
            self._add(_SIMILARITY, self._batch_similarity())

    def watch_copy(self, copy: Callable[[], None], step: int) -> None:
        if step <= self._config.learn_start or step // self._config.target.period % self._probe_copy_every:
            copy()
            return
        before = self._labels()
        copy()
        self._add(_COPY_DRIFT, np.abs(self._labels() - before).mean(1))

    def _add(self, measure: int, values: np.ndarray) -> None:
        self._sums[:, measure] += values
        self._counts[:, measure] += 1

    def _labels(self) -> np.ndarray:
        """The part of a label that can move, for transitions into the probed states."""
        learner = self._agent.learner
        values, _ = learner.next_values(learner.network.inputs.states(self._probed))
        return self._config.gamma * values.cpu().numpy()

    def _batch_similarity(self) -> np.ndarray:
        """The mean cosine between two of the batch's states, once the typical state is taken away."""
        frames = self._agent.batch.frames
        states = frames[:, :, :-1].reshape(*frames.shape[:2], -1) - self._typical_state
        states /= np.sqrt(np.square(states).sum(2, keepdims=True)) + 1e-12
        all_pairs, with_itself = np.square(states.sum(1)).sum(1), np.square(states).sum((1, 2))
        return (all_pairs - with_itself) / (states.shape[1] * (states.shape[1] - 1))

    def mean_max_q(self) -> np.ndarray:
        return self._agent.q_values(self._held_out).max(2).mean(1, dtype=np.float64)

    def take(self) -> dict[str, np.ndarray]:
        """The means since the last call, [runs] each, and NaN where nothing was measured."""
        means = self._sums / np.where(self._counts, self._counts, np.nan)
        self._sums[:], self._counts[:] = 0, 0
        # Labels move at updates, at copies, or both. A copy's jump is spread over the updates between copies.
        jumps = means[:, _COPY_DRIFT] * self._copies_per_update
        return {
            "target_drift": means[:, _UPDATE_DRIFT] + (jumps if self._config.target.name == "on" else 0),
            "batch_similarity": means[:, _SIMILARITY],
            "sample_age": means[:, _AGE],
            "q_error": self._q_error(),
        }

    def _q_error(self) -> np.ndarray:
        config, runs = self._config, len(self._held_out)
        if (config.env.name, config.history, config.env.action_repeat) != ("lineworld", 1, 1):
            return np.full(runs, np.nan)
        cells = np.tile(np.arange(CELLS - 1, dtype=np.float32)[:, None], (runs, 1, 1))
        return np.abs(self._agent.q_values(cells) - optimal_values(config.gamma)).mean((1, 2))
