"""An emulator in ale-py's own C++ thread, which also does the preprocessing. It can play during an update."""

from functools import partial

import numpy as np
from ale_py.vector_env import AtariVectorEnv

from ablate.envs.atari.console import Console, spec_for
from ablate.envs.game import Game, Step


class ThreadedAtari(Game):
    """Each has its own thread, so a lane can be reseeded or left idle without the others."""

    def __init__(self, console: Console) -> None:
        self._make = partial(
            AtariVectorEnv,
            console.rom,
            num_envs=1,
            num_threads=1,
            frameskip=console.repeat,
            maxpool=console.repeat > 1,
            noop_max=console.noop_max,
            repeat_action_probability=console.sticky,
            full_action_space=console.all_actions,
            stack_num=1,
            reward_clipping=False,
            use_fire_reset=False,
            max_num_frames_per_episode=2**31 - 1,
        )
        self._emulator, self.spec = self._make(), spec_for(console)
        self._twin: AtariVectorEnv | None = None
        self._under_way = False

    def reset(self, seed: int | None) -> np.ndarray:
        frames, self._info = self._emulator.reset(seed=seed)
        if self._twin:
            self._screen = self._twin.reset(seed=seed)[0]
        return frames[0]

    def begin(self, action: int) -> None:
        if not self._under_way:
            self._emulator.send(np.array([action]))
            self._under_way = True

    def step(self, action: int) -> Step:
        self.begin(action)
        lives = self._info["lives"][0]
        frames, rewards, terminated, truncated, self._info = self._emulator.recv()
        self._under_way = False
        if self._twin:
            self._screen = self._twin.step(np.array([action]))[0]
        return frames[0], float(rewards[0]), self._info["lives"][0] < lives, terminated[0], truncated[0]

    def open_screen(self) -> None:
        """The emulator gives out one kind of frame, so a second one plays along in colour."""
        self._twin = self._make(grayscale=False, img_height=210, img_width=160)

    def picture(self, frame: np.ndarray) -> np.ndarray:
        return self._screen[0, 0]
