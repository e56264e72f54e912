"""MinAtar (Young and Tian 2019), an optional extra."""

from importlib.util import find_spec
from typing import Any

import numpy as np

from ablate.envs.game import Game, Spec, Step
from ablate.errors import UsageError

GAMES = ("asterix", "breakout", "freeway", "seaquest", "space_invaders")
_ACTIONS = ("noop", "left", "up", "right", "down", "fire")


class MinAtar(Game):
    def __init__(self, name: str, sticky: float) -> None:
        if find_spec("minatar") is None:
            raise UsageError("MinAtar is an optional extra. Install it with: pip install minatar")
        from minatar import Environment

        self._make = lambda: Environment(name, sticky_action_prob=sticky)
        self._env = self._make()
        self.spec = Spec((self._env.n_channels, 10, 10), "uint8", _ACTIONS, sparse=True)

    def reset(self, seed: int | None) -> np.ndarray:
        if seed is not None:
            self._env = self._make()  # seeding alone would keep the last sticky action
            self._env.seed(seed)
        self._env.reset()
        return self.frame_of(self._env.state())

    def step(self, action: int) -> Step:
        reward, terminated = self._env.act(action)
        return self.frame_of(self._env.state()), float(reward), False, terminated, False

    def frame_of(self, observation: Any) -> np.ndarray:
        return np.asarray(observation, bool).view(np.uint8).transpose(2, 0, 1)

    def picture(self, frame: np.ndarray) -> np.ndarray:
        from matplotlib import colormaps

        colours = np.vstack([np.zeros(3), colormaps["tab10"](np.arange(len(frame)))[:, :3]])
        top_channel = (frame * np.arange(1, len(frame) + 1)[:, None, None]).max(axis=0)
        return (colours[top_channel] * 255).astype(np.uint8)
