"""Games whose action values are known. Use them as game=known_games:Name-v0."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Forever(gymnasium.Env):
    """One state, and a reward of 1 for either action."""

    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.ones(1, np.float32), {}

    def step(self, action):
        return np.ones(1, np.float32), 1.0, False, False, {}


class Coin(Forever):
    def step(self, action):
        return np.ones(1, np.float32), self.np_random.choice([-2.0, 2.0]), True, False, {}


class Five(Forever):
    """Five rewards of 1, then the end."""

    observation_space = spaces.Discrete(6)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = 0
        return 0, {}

    def step(self, action):
        self.count += 1
        return self.count, 1.0, self.count == 5, False, {}


for game in (Forever, Coin, Five):
    gymnasium.register(f"{game.__name__}-v0", game, max_episode_steps=10)
