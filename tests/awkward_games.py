"""Environments as people really write them. Use them as game=awkward_games:Name-v0."""

import random
import time

import gymnasium
import numpy as np
import torch
from gymnasium import spaces


class Guess(gymnasium.Env):
    """Name the number that is shown. It comes from `source`, which the seed does not reach."""

    observation_space, action_space = spaces.Discrete(3), spaces.Discrete(3)

    def __init__(self, source):
        self.source, self.steps = source, 0
        if source in ("generator", "rare"):
            self.rng = np.random.default_rng()

    def draw(self):
        sources = {
            "numpy": lambda: np.random.randint(3),  # noqa: NPY002
            "normal": lambda: 1 + np.sign(np.random.randn()),  # noqa: NPY002
            "python": lambda: random.randrange(3),
            "torch": lambda: torch.randint(3, ()),
            "space": self.action_space.sample,
            "forgotten": lambda: self.np_random.integers(3),
            "generator": lambda: self.rng.integers(3),
            "rare": lambda: self.rng.integers(3) if self.steps > 1000 else 0,
            "clock": lambda: hash(str(time.time_ns())) % 3,
        }
        self.shown = int(sources[self.source]())
        return self.shown

    def reset(self, *, seed=None, options=None):
        return self.draw(), {}

    def step(self, action):
        reward, self.steps = float(action == self.shown), self.steps + 1
        return self.draw(), reward, False, False, {}


class Still(gymnasium.Env):
    """Always the same sample of its space. An episode is one step, and action 1 earns 1."""

    action_space = spaces.Discrete(2)

    def __init__(self, space=None, shape=None, dtype="uint8", low=0, high=1, view=None):
        self.observation_space = space or spaces.Box(float(low), float(high), tuple(shape), np.dtype(dtype))
        self.observation_space.seed(0)
        self.view = self.observation_space.sample() if view is None else view

    def reset(self, *, seed=None, options=None):
        return self.view, {}

    def step(self, action):
        return self.view, float(action), True, False, {}


class Collect(gymnasium.Env):
    """Take each of four items once. Taking one twice is an error. It reuses its arrays."""

    observation_space, action_space = spaces.Box(0, 1, (4,)), spaces.Discrete(4)

    def __init__(self, stuck=False):
        self.left, self.mask, self.stuck = np.ones(4, np.float32), np.ones(4, np.int8), stuck

    def reset(self, *, seed=None, options=None):
        self.left[:] = self.mask[:] = 1
        return self.left, {"action_mask": self.mask}

    def step(self, action):
        if not self.left[action]:
            raise ValueError(f"item {action} is gone")
        self.left[action] = self.mask[action] = 0
        return self.left, 1.0, not (self.left.any() or self.stuck), False, {"action_mask": self.mask}


class Unlucky(gymnasium.Env):
    """Goes wrong at its `at`-th step, if its seed is one of `seeds`."""

    observation_space, action_space = spaces.Box(-1, 1, (2,)), spaces.Discrete(2)

    def __init__(self, fault, seeds, at):
        self.fault, self.seeds, self.at = fault, seeds, at

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.countdown = self.at if seed in self.seeds else -1
        return np.zeros(2, np.float32), {}

    def step(self, action):
        view, reward = self.np_random.uniform(-1, 1, 2).astype(np.float32), float(action)
        self.countdown -= 1
        if self.countdown == 0:
            if self.fault == "crash":
                raise RuntimeError("the simulator fell over")
            if self.fault == "blind":
                view[0] = np.nan
            else:
                reward = float(self.fault)
        return view, reward, False, False, {}


class Impatient(Still):
    """Cuts its episodes off by itself, as MiniGrid and highway-env do."""

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return super().reset()

    def step(self, action):
        self.steps += 1
        return self.view, 0.0, False, self.steps == 12, {}


class Bonus(gymnasium.RewardWrapper):
    def __init__(self, env, amount):
        super().__init__(env)
        self.amount = amount

    def reward(self, reward):
        return reward + self.amount


ERRAND = spaces.Dict(
    image=spaces.Box(0, 255, (7, 7, 3), np.uint8), facing=spaces.Discrete(4), mission=spaces.Text(9)
)
CODES = (np.arange(147) % 11).astype(np.uint8).reshape(7, 7, 3)

gymnasium.register("Guess-v0", Guess, max_episode_steps=20)
gymnasium.register("Still-v0", Still)
gymnasium.register(
    "Errand-v0", Still, kwargs={"space": ERRAND, "view": {"image": CODES, "facing": 2, "mission": "go"}}
)
gymnasium.register("Impatient-v0", Impatient, kwargs={"shape": [2]})
gymnasium.register("Collect-v0", Collect)
gymnasium.register("Unlucky-v0", Unlucky, max_episode_steps=10)
gymnasium.register("WrappedCar-v0", lambda: gymnasium.make("MountainCar-v0"))
