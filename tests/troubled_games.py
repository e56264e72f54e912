"""CartPole with troubles that a test switches on by making a file in the working folder."""

import os
import signal
import time
from pathlib import Path

import gymnasium
from gymnasium.envs.classic_control import CartPoleEnv


class Troubled(CartPoleEnv):
    def __init__(self, trouble):
        super().__init__()
        self._trouble, self._steps = trouble, 0

    def step(self, action):
        self._steps += 1
        if self._steps > 100 and Path(self._trouble).exists():
            if self._trouble == "raise":
                raise ValueError("the pole broke")
            if self._trouble == "kill":
                os.kill(os.getpid(), signal.SIGKILL)  # as the system does when memory runs out
            Path(f"held-{os.getpid()}").touch()
            time.sleep(0.25)  # so the run stays under way, and uses no CPU
        return super().step(action)


for name, trouble in {"Held": "hold", "Raising": "raise", "Killed": "kill"}.items():
    gymnasium.register(f"{name}-v0", Troubled, max_episode_steps=50, kwargs={"trouble": trouble})
