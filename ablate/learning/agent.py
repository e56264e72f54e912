"""The agent, and the one place where the switches become its parts."""

from collections.abc import Sequence

import numpy as np
import torch

from ablate.config import Config
from ablate.envs.game import Spec
from ablate.learning.acting import QValues, epsilon_greedy
from ablate.learning.bootstrap import CustomRule, Double, Maximum, Rule
from ablate.learning.device import DeviceCall
from ablate.learning.learner import Learner
from ablate.networks.base import Network
from ablate.networks.custom import CustomNetwork
from ablate.networks.geometry import layer_sizes
from ablate.networks.layered import Layered
from ablate.networks.weights import Weights
from ablate.replay.custom import CustomSampler
from ablate.replay.frames import is_compressed
from ablate.replay.memory import Batch, Memory
from ablate.replay.prioritized import Prioritized
from ablate.replay.samplers import Latest, Sampler, Uniform
from ablate.state import State
from ablate.streams import Uniforms


class Agent:
    """All the members of a cohort at once."""

    def __init__(
        self, members: Sequence[Config], spec: Spec, learner: Learner, memory: Memory, sampler: Sampler
    ) -> None:
        config = self._config = members[0]
        assert config.history
        self.learner, self.memory, self.sampler = learner, memory, sampler
        self.q_values = QValues(learner.network, learner.online, config.cuda_graph)
        self._exploration = Uniforms([member.seed for member in members], "exploration", (1, 2))
        self._unneeded_q = np.zeros((len(members), 1, spec.actions), np.float32)
        size = (len(members), config.samples_per_update)
        blank = Batch(
            frames=np.zeros((*size, config.history + 1, np.prod(spec.shape)), spec.dtype),
            actions=np.zeros(size, np.int64),
            rewards=np.zeros(size, np.float32),
            continues=np.zeros(size, np.float32),
            weights=np.ones(size, np.float32),
        )
        self._update = DeviceCall(learner.update, blank, learner.online.flat.device, config.cuda_graph)
        self.batch = Batch(*self._update.arrays)

    def act(self, states: np.ndarray, step: int) -> np.ndarray:
        draws, epsilon = self._exploration.at(step), self._config.epsilon_at(step)
        all_explore = max(draws[:, 0, 0].tolist()) < epsilon
        return epsilon_greedy(self._unneeded_q if all_explore else self.q_values(states), draws, epsilon)

    def learn(self, step: int) -> np.ndarray:
        """One update. Returns the numbers of the transitions that it learned from."""
        self._update.wait()
        sampled = self.sampler.sample(self.memory.stored, self._config.updates_by(step), self.batch.weights)
        self.memory.read(sampled, self.batch)
        errors = self._update()
        if self.sampler.wants_errors:
            self.sampler.feedback(sampled, np.abs(errors.cpu().numpy()))
        return sampled

    def state(self, member: int) -> State:
        """Without the memory, which is saved piece by piece."""
        return {"learner": self.learner.state(member), "sampler": self.sampler.state(member)}

    def restore(self, member: int, state: State) -> None:
        self.learner.restore(member, state["learner"])
        self.sampler.restore(member, state["sampler"])


def build_agent(members: Sequence[Config], spec: Spec, examples: np.ndarray, device: torch.device) -> Agent:
    """`examples` are typical frames for the memory to compress against, [runs, n, values]."""
    config = members[0]
    assert config.history
    memory = Memory(config.transitions_kept, config.history, examples, is_compressed(config, spec))
    return Agent(members, spec, build_learner(members, spec, device), memory, build_sampler(members))


def build_learner(members: Sequence[Config], spec: Spec, device: torch.device) -> Learner:
    config = members[0]
    network = build_network(config, spec, device)
    online = Weights(network.shapes, len(members), device, network.dtype)
    for index, member in enumerate(members):
        network.load(online, index, network.initial(member.seed))
    target = online.zeros_like(network.dtype) if config.target.name == "on" else online
    learner = Learner(members, network, online, target, build_rule(config, spec))
    learner.copy_to_target()
    return learner


def build_network(config: Config, spec: Spec, device: torch.device) -> Network:
    q = config.q
    assert config.history
    shape = spec.stack_shape(config.history)
    dtype = torch.bfloat16 if config.precision == "bf16" else torch.float32
    if q.cls:
        return CustomNetwork(q, shape, spec.scale, spec.actions, device, dtype)
    return Layered(shape, spec.scale, spec.actions, *layer_sizes(q), device, dtype, spec.sparse, q.init)


def build_rule(config: Config, spec: Spec) -> Rule:
    if config.double.cls:
        return CustomRule(config.double, spec.actions)
    return Double() if config.double.name == "on" else Maximum()


def build_sampler(members: Sequence[Config]) -> Sampler:
    config, seeds = members[0], [member.seed for member in members]
    if config.replay.cls:
        return CustomSampler(config.replay, seeds, config.batch_size)
    if config.replay.name == "prioritized":
        updates = config.updates_by(config.steps)
        return Prioritized(seeds, config.batch_size, config.transitions_kept, config.replay, updates)
    if config.replay.name == "off":
        return Latest(len(seeds), config.samples_per_update)
    return Uniform(seeds, config.batch_size)
