"""The agent: it acts, remembers and learns, for all the members of a cohort at once."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from torch import Tensor

from ablate.config import Config
from ablate.kernels import fastest_call
from ablate.learning.acting import QValues
from ablate.learning.device import Staging
from ablate.learning.exploration.epsilon import EpsilonGreedy
from ablate.learning.learner import Learner
from ablate.learning.transition import Transition
from ablate.replay.memory import Batch, Memory
from ablate.replay.samplers import Sampler
from ablate.state import State
from ablate.streams import Draws


class Agent:
    def __init__(
        self,
        members: Sequence[Config],
        learner: Learner,
        q_values: QValues,
        exploration: EpsilonGreedy,
        memory: Memory,
        sampler: Sampler,
        noise: Draws | None,
    ) -> None:
        config = self._config = members[0]
        self.learner, self.q_values, self.exploration = learner, q_values, exploration
        self.memory, self.sampler, self._noise = memory, sampler, noise
        blanks = [*memory.blank_batch(config.samples_per_update), noise.at(0) if noise else np.zeros(0)]
        self._staging = Staging(blanks, learner.online.weights.device)
        *arrays, self._noise_array = self._staging.arrays
        *tensors, noise_tensor = self._staging.tensors
        self.batch, self.transitions = Batch(*arrays), _transitions(memory.history, *tensors)
        update = partial(learner.update, self.transitions, noise_tensor if noise else None)
        self._update = fastest_call(update, config, noise_tensor.device)
        self.sampled = np.zeros((0, 0), np.int64)  # the numbers of the transitions last learned from
        self._read_for: int | None = None  # the step whose minibatch was read ahead
        self._errors: Tensor | None = None

    def act(self, states: np.ndarray, legal: np.ndarray | None, step: int) -> np.ndarray:
        return self.exploration.act(states, legal, step)

    def learn(self, step: int) -> None:
        """Sample a minibatch, and take one step of gradient descent on it."""
        update = self._config.updates_by(step)
        self._report_errors()
        if self._read_for != step:
            self._staging.wait()
            self.sampled = self.sampler.sample(self.memory.stored, update, self.batch.weights)
            self.memory.read(self.sampled, self.batch)
        errors = self.learn_from_batch(update)
        self._errors = errors if self.sampler.wants_errors else None

    def read_ahead(self, step: int) -> None:
        """Read that step's minibatch while the emulators are busy, if it is already known and stored."""
        if self.sampler.is_foreseeable:
            stored, update = self.memory.stored_after(step), self._config.updates_by(step)
            if self.memory.are_complete(sampled := self.sampler.sample(stored, update, self.batch.weights)):
                self._staging.wait()
                self.memory.read(sampled, self.batch)
                self.sampled, self._read_for = sampled, step

    def learn_from_batch(self, update: int) -> Tensor:
        if self._noise:
            self._noise_array[:] = self._noise.at(update)
        self._staging.send()
        return self._update()

    def _report_errors(self) -> None:
        """Put off until the sampler is next needed, so that nobody waits for a GPU to finish the update."""
        if self._errors is not None:
            self.sampler.feedback(self.sampled, np.abs(self._errors.numpy(force=True)))
            self._errors = None

    def state(self, member: int) -> State:
        """Without the memory, which is saved piece by piece."""
        self._report_errors()
        return {name: getattr(self, name).state(member) for name in ("learner", "sampler", "exploration")}

    def restore(self, member: int, state: State) -> None:
        for name, own in state.items():
            getattr(self, name).restore(member, own)


def _transitions(history: int, frames: Tensor, *rest: Tensor) -> Transition:
    """Views of a `Batch`."""
    action, reward, discount, weight, legal = rest
    state, next_state = frames[:, :, :history].flatten(2), frames[:, :, -history:].flatten(2)
    masks = legal.unbind(2) if legal.numel() else ()
    return Transition(state, action, reward, discount, next_state, weight, *masks)
