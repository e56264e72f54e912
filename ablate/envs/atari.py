"""Atari on ale-py, with the paper's preprocessing done in the emulator's own C++ thread."""

import re
from functools import partial

import ale_py
import numpy as np
from ale_py.vector_env import AtariVectorEnv

from ablate.envs.game import Game, Spec, Step
from ablate.envs.names import find_game

# These ROMs are in the wheel, but only for two players: loading one ends the process.
_TWO_PLAYER = {"combat", "joust", "maze_craze", "warlords"}


def rom_name(game: str) -> str:
    bare = re.sub(r"^ALE/|(NoFrameskip|Deterministic)?-v\d$", "", game)
    return find_game(bare, set(ale_py.roms.get_all_rom_ids()) - _TWO_PLAYER, "Atari")


class Atari(Game):
    """One emulator. Each has its own thread, so a lane can be reseeded or left idle without the others."""

    def __init__(
        self, rom: str, repeat: int, noop_max: int, sticky: float, all_actions: bool = False
    ) -> None:
        self._make = partial(
            AtariVectorEnv,
            rom,
            num_envs=1,
            num_threads=1,
            frameskip=repeat,
            maxpool=repeat > 1,
            noop_max=noop_max,
            repeat_action_probability=sticky,
            full_action_space=all_actions,
            # Stacking, clipping, lives and the episode cap are the same for every game, and done elsewhere.
            stack_num=1,
            reward_clipping=False,
            use_fire_reset=False,
            max_num_frames_per_episode=2**31 - 1,
        )
        self._emulator = self._make()
        self._twin: AtariVectorEnv | None = None
        names = tuple(action.name.lower() for action in self._emulator.ale.get_action_set())
        self.spec = Spec((1, 84, 84), "uint8", names, scale=1 / 255, frames_per_step=repeat)
        self._under_way = False

    def reset(self, seed: int | None) -> np.ndarray:
        frames, self.info = self._emulator.reset(seed=seed)
        if self._twin:
            self._screen = self._twin.reset(seed=seed)[0]
        return frames[0]

    def begin(self, action: int) -> None:
        if not self._under_way:
            self._emulator.send(np.array([action]))
            self._under_way = True

    def step(self, action: int) -> Step:
        self.begin(action)
        lives = self.info["lives"][0]
        frames, rewards, terminated, truncated, self.info = self._emulator.recv()
        self._under_way = False
        if self._twin:
            self._screen = self._twin.step(np.array([action]))[0]
        return frames[0], float(rewards[0]), self.info["lives"][0] < lives, terminated[0], truncated[0]

    def open_screen(self) -> None:
        """The emulator gives out one kind of frame, so a second one plays along in colour."""
        self._twin = self._make(grayscale=False, img_height=210, img_width=160)

    def picture(self, frame: np.ndarray) -> np.ndarray:
        return self._screen[0, 0]
