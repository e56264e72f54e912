"""Small Gymnasium environments whose right answers are known. Use them as game=toy_games:Name-v0."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Counter(gymnasium.Env):
    """Shows 0, 1, 2, 3, and ends there."""

    observation_space, action_space = spaces.Box(0, np.inf, (1,)), spaces.Discrete(2)

    def __init__(self, last=3, rewards=(1.0,)):
        self.last, self.rewards = last, rewards

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        reward = self.rewards[self.count % len(self.rewards)]
        self.count += 1
        return np.array([self.count], np.float32), reward, self.count == self.last, False, {}


class NoisyChoice(Counter):
    """Eight actions that are all worth 0, behind noise: a maximum over their estimates is too high."""

    observation_space, action_space = spaces.Discrete(4), spaces.Discrete(8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        _, _, ended, _, _ = super().step(action)
        return self.count, self.np_random.normal(), ended, False, {}


class ShortOrLong(Counter):
    def reset(self, *, seed=None, options=None):
        started = super().reset(seed=seed)
        self.last = self.np_random.choice([2, 40])
        return started


class Spaces(gymnasium.Env):
    def __init__(self, observations, actions):
        self.observation_space, self.action_space = observations, actions

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.observation_space.sample(), 1.0, False, False, {}


PAIR, VECTOR = spaces.Discrete(2), spaces.Box(-1, 1, (3,), np.float64)
SPACES = {
    "Integer": (spaces.Discrete(5, start=-2), spaces.Discrete(3, start=-1)),
    "Scalar": (spaces.Box(0, 1, ()), spaces.MultiBinary(2)),
    "Tuple": (spaces.Tuple([PAIR, VECTOR]), spaces.Tuple([PAIR, PAIR])),
    "Dict": (spaces.Dict(a=VECTOR, b=spaces.Dict(c=spaces.MultiBinary(3))), spaces.Dict(x=PAIR, y=PAIR)),
    "Several": (spaces.MultiDiscrete([3, 4]), spaces.MultiDiscrete([2, 3], start=[1, -1])),
    "Colour": (spaces.Box(0, 255, (40, 48, 3), np.uint8), PAIR),
    "Planes": (spaces.Box(0, 1, (2, 6, 6), np.float32), PAIR),
    "Grid": (spaces.Box(0, 9, (5, 5), np.int64), spaces.Box(0, 2, (1,), np.int32)),
}
for name, (observations, actions) in (SPACES | {"Text": (spaces.Text(5), PAIR)}).items():
    gymnasium.register(
        f"{name}-v0", Spaces, max_episode_steps=7, kwargs={"observations": observations, "actions": actions}
    )
gymnasium.register("Counter-v0", Counter)
gymnasium.register("CutCounter-v0", Counter, max_episode_steps=3, kwargs={"last": None})
gymnasium.register("Endless-v0", Counter, kwargs={"last": None})
gymnasium.register("ShortOrLong-v0", ShortOrLong)
gymnasium.register("NoisyChoice-v0", NoisyChoice)
