"""Action repeat for the games that have none of their own."""

from dataclasses import replace
from typing import Any

import numpy as np

from ablate.envs.game import Game, Step


def repeated(game: Game, times: int) -> Game:
    return Repeat(game, times) if times > 1 else game


class Repeat(Game):
    def __init__(self, game: Game, times: int) -> None:
        self._game, self._times = game, times
        self.spec = replace(game.spec, frames_per_step=game.spec.frames_per_step * times)

    def reset(self, seed: int | None) -> np.ndarray:
        frame = self._game.reset(seed)
        self.legal = self._game.legal
        return frame

    def step(self, action: int) -> Step:
        total, life_lost = 0.0, False
        for _ in range(self._times):
            frame, reward, lost, terminated, truncated = self._game.step(action)
            total, life_lost = total + reward, life_lost or lost
            self.legal = self._game.legal
            if terminated or truncated or (self.legal is not None and not self.legal[action]):
                break
        return frame, total, life_lost, terminated, truncated

    def frame_of(self, observation: Any) -> np.ndarray:
        return self._game.frame_of(observation)

    def legal_of(self, info: dict[str, Any]) -> np.ndarray | None:
        return self._game.legal_of(info)

    def action_of(self, index: int) -> Any:
        return self._game.action_of(index)

    def open_screen(self) -> None:
        self._game.open_screen()

    def picture(self, frame: np.ndarray) -> np.ndarray:
        return self._game.picture(frame)
