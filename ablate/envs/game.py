"""What the rest of the package needs from a game."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from ablate.errors import UsageError

DEFAULT_EPISODE_CAP = 10_000  # for a game with no limit of its own

# frame, reward, life lost, terminated, truncated. The game's next call may overwrite the frame.
Step = tuple[np.ndarray, float, bool, bool, bool]


class GameChanged(UsageError):
    """It is no longer the game that a save was made in."""


@dataclass(frozen=True)
class Spec:
    shape: tuple[int, ...]  # of one frame: (channels, height, width) or (features,)
    dtype: str
    action_names: tuple[str, ...]
    scale: float = 1.0  # from stored values to what the network sees
    frames_per_step: int = 1
    time_limit: int | None = None
    sparse: bool = False  # a small image with few lit pixels
    masked: bool = False  # whether the game says which actions are legal
    gamma: float = 0.99  # the discount, where the settings leave it to the game
    trusted: bool = True  # to give finite frames
    reading: str | None = None  # how its observations become frames, where that had to be worked out

    @property
    def actions(self) -> int:
        return len(self.action_names)

    @property
    def is_image(self) -> bool:
        return len(self.shape) == 3

    @property
    def frame_bytes(self) -> int:
        return prod(self.shape) * np.dtype(self.dtype).itemsize

    @property
    def is_large(self) -> bool:
        """Whether the work on a frame outweighs the calls that do it."""
        return self.is_image and self.frame_bytes >= 2048

    def stack_shape(self, history: int) -> tuple[int, ...]:
        return (history * self.shape[0], *self.shape[1:])


class Game(ABC):
    """After a seeded reset, a game's course must depend only on that seed and the calls since."""

    spec: Spec
    legal: np.ndarray | None = None  # if the spec is masked: bool [actions], for the newest frame

    @abstractmethod
    def reset(self, seed: int | None) -> np.ndarray: ...

    @abstractmethod
    def step(self, action: int) -> Step: ...

    def begin(self, action: int) -> None:  # noqa: B027
        """Start on `step(action)` in the background, if the game can."""

    def frame_of(self, observation: Any) -> np.ndarray:
        """From an observation as the game's own library gives it."""
        return np.asarray(observation)

    def legal_of(self, info: dict[str, Any]) -> np.ndarray | None:
        """From the `info` that the game's own library gives. None unless the spec is masked."""
        return None

    def action_of(self, index: int) -> Any:
        """As the game's own library takes it."""
        return index

    def open_screen(self) -> None:  # noqa: B027
        """Prepare for `picture`, before the first reset."""

    def picture(self, frame: np.ndarray) -> np.ndarray:
        """What to show a person: [height, width, 3] uint8."""
        planes = frame.astype(np.float32).reshape(self.spec.shape if self.spec.is_image else (1, 1, -1))
        grey = (planes * self.spec.scale).max(axis=0).clip(0, 1)
        return np.repeat((grey * 255).astype(np.uint8)[..., None], 3, axis=2)
