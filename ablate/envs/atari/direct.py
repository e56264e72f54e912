"""An emulator in the calling thread, which spares each step the hand-over to another.

It plays the same games as `ThreadedAtari` and gives the same frames, bit for bit.
"""

import numpy as np
from ale_py import Action

from ablate.envs.atari.console import SIDE, Console, actions_of, spec_for
from ablate.envs.game import Game, Step


class DirectAtari(Game):
    def __init__(self, console: Console) -> None:
        self._console, self._actions, self.spec = console, actions_of(console), spec_for(console)
        self._frame = np.zeros(self.spec.shape, np.uint8)

    def _switch_on(self, seed: int) -> None:
        from ablate.envs.atari.shrinking import shrinker  # Numba takes a moment to import

        self.emulator = self._console.switched_on(seed)
        self._random = np.random.RandomState(seed)  # C++'s std::mt19937
        self._screens = tuple(np.zeros((2, *self.emulator.getScreenDims()), np.uint8))
        self._shrink = shrinker(self._screens[0].shape, SIDE)

    def _noops(self) -> int:
        """Below `noop_max`, by Lemire's method, as the C++ library draws it."""
        choices = max(1, self._console.noop_max)
        while True:
            product = int(self._random.randint(2**32, dtype=np.uint32)) * choices
            if product % 2**32 >= 2**32 % choices:
                return product >> 32

    def reset(self, seed: int | None) -> np.ndarray:
        if seed is not None:
            self._switch_on(seed)
        emulator = self.emulator
        emulator.reset_game()
        for _ in range(self._noops()):
            emulator.act(Action.NOOP)
            if emulator.game_over():
                emulator.reset_game()
        emulator.getScreenGrayscale(self._screens[0])
        self._screens[1][:] = 0
        self._shrink(*self._screens, self._frame[0])
        return self._frame

    def step(self, action: int) -> Step:
        emulator, pressed, reward = self.emulator, self._actions[action], 0
        lives = emulator.lives()
        for frames_left in reversed(range(self._console.repeat)):
            reward += emulator.act(pressed)
            if terminated := emulator.game_over():
                break  # nothing reads a terminal frame
            if frames_left < 2:
                emulator.getScreenGrayscale(self._screens[frames_left])
        self._shrink(*self._screens, self._frame[0])
        return self._frame, float(reward), emulator.lives() < lives, terminated, False

    def picture(self, frame: np.ndarray) -> np.ndarray:
        return self.emulator.getScreenRGB()
