"""Measurements that explain an effect. They only watch, and only now and then, so training is not changed."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import numpy as np
import torch

from ablate.config import Config
from ablate.envs.lineworld import CELLS, optimal_values
from ablate.learning.acting import QValues
from ablate.learning.agent import Agent
from ablate.learning.heads.categorical import Categorical
from ablate.learning.outputs import Outputs
from ablate.state import MemberArrays
from ablate.training.held_out import HeldOut

_PROBE_EVERY = 200  # updates
_PROBED_STATES = 32
_UPDATE_DRIFT, _COPY_DRIFT, _SIMILARITY, _AGE = range(4)
_NOT_NOW = nullcontext()


class Diagnostics(MemberArrays):
    saved = ("_sums", "_counts")

    def __init__(self, config: Config, agent: Agent, held_out: HeldOut) -> None:
        self._config, self._agent, self._held_out = config, agent, held_out
        runs, count, _ = held_out.states.shape
        self._sums, self._counts = np.zeros((runs, 4)), np.zeros((runs, 4))
        spread, device = (
            np.linspace(0, count - 1, _PROBED_STATES).astype(int),
            agent.learner.online.weights.device,
        )
        states, legal = (torch.from_numpy(each.take(spread, axis=1)).to(device) for each in held_out)
        self._probed = agent.transitions._replace(next_state=states, next_legal=legal)
        self._typical_state = held_out.states.mean(1, keepdims=True, dtype=np.float32)
        self._copies_per_update = config.update_every / config.target.period
        self._probe_copy_every = max(1, round(_PROBE_EVERY * self._copies_per_update))

    def watching_update(self, step: int) -> AbstractContextManager[None]:
        return _NOT_NOW if self._config.updates_by(step) % _PROBE_EVERY else self._probing_update(step)

    def watching_renewal(self, step: int) -> AbstractContextManager[None]:
        config = self._config
        is_due = step > config.learn_start and step // config.target.period % self._probe_copy_every == 0
        return self._measuring_drift(_COPY_DRIFT) if is_due and config.target.name == "on" else _NOT_NOW

    @contextmanager
    def _probing_update(self, step: int) -> Iterator[None]:
        with self._measuring_drift(_UPDATE_DRIFT):
            yield
        sampled = self._agent.sampled
        self._add(_AGE, (step - 1 - sampled).mean(1))
        if sampled.shape[1] > 1:
            self._add(_SIMILARITY, self._batch_similarity())

    @contextmanager
    def _measuring_drift(self, measure: int) -> Iterator[None]:
        before = self._labels()
        yield
        self._add(measure, np.abs(self._labels() - before).mean(1))

    def _add(self, measure: int, values: np.ndarray) -> None:
        self._sums[:, measure] += values
        self._counts[:, measure] += 1

    def _labels(self) -> np.ndarray:
        """The part of a label that can move, for transitions into the probed states."""
        learner = self._agent.learner
        outputs = Outputs((learner.online, learner.target.q), learner.head.q_values, self._probed)
        return self._config.gamma**self._config.n_step * learner.head.rule.value(outputs).cpu().numpy()

    def _batch_similarity(self) -> np.ndarray:
        """The mean cosine between two of the batch's states, once the typical state is taken away."""
        frames = self._agent.batch.frames[:, :, : self._config.history]
        states = frames.reshape(*frames.shape[:2], -1) - self._typical_state
        states /= np.sqrt(np.square(states).sum(2, keepdims=True)) + 1e-12
        all_pairs, with_itself = np.square(states.sum(1)).sum(1), np.square(states).sum((1, 2))
        return (all_pairs - with_itself) / (states.shape[1] * (states.shape[1] - 1))

    def on_held_out(self) -> dict[str, np.ndarray]:
        """[runs] each"""
        learner, states = self._agent.learner, self._held_out.states
        q = np.where(self._held_out.legal, self._agent.q_values(states), -np.inf)
        measures = {"q_mean": q.max(2).mean(1, dtype=np.float64)}
        if isinstance(learner.head, Categorical):
            masses = QValues(self._config, learner.online, learner.head.edge_mass)(states)
            of_greedy = np.take_along_axis(masses, q.argmax(2, keepdims=True), 2)[:, :, 0]
            measures["edge_mass"] = of_greedy.mean(1, dtype=np.float64)
        return measures

    def take(self, start_anew: bool = True) -> dict[str, np.ndarray]:
        """The means since they last started anew, [runs] each, and NaN where nothing was measured."""
        means = self._sums / np.where(self._counts, self._counts, np.nan)
        if start_anew:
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
        config, runs = self._config, len(self._sums)
        if (config.env.name, config.history, config.env.action_repeat) != ("lineworld", 1, 1):
            return np.full(runs, np.nan)
        cells = np.tile(np.arange(CELLS - 1, dtype=np.float32)[:, None], (runs, 1, 1))
        return np.abs(self._agent.q_values(cells) - optimal_values(config.gamma)).mean((1, 2))
