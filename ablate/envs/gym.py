"""Any Gymnasium environment with discrete actions."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import gymnasium
import numpy as np

from ablate.config import Env
from ablate.envs.game import Game, Spec, Step
from ablate.envs.spaces import frame_encoder, list_actions
from ablate.errors import UsageError, suggest


def registration(game: str) -> gymnasium.envs.registration.EnvSpec:
    module, _, name = game.rpartition(":")
    if module and find_spec(module.partition(".")[0]) is None:
        raise UsageError(f"game={game}: there is no module '{module}'. Run from its folder, or install it.")
    if module:
        importlib.import_module(module)
    if name not in gymnasium.registry:
        importlib.import_module("ale_py")  # registers the Atari ids
    versions = [s for s in gymnasium.registry.values() if name.lower() in _spellings(s.id)]
    if not versions:
        mend = suggest(name, gymnasium.registry, "For your own environment, write game=module:Id-v0.")
        raise UsageError(f"Gymnasium has no environment '{name}'. {mend}")
    return gymnasium.registry.get(name) or max(versions, key=lambda spec: spec.version or 0)


def _spellings(env_id: str) -> tuple[str, str]:
    return env_id.lower(), env_id.lower().rpartition("-v")[0]


def full_id(game: str) -> str:
    module, colon, _ = game.rpartition(":")
    return module + colon + registration(game).id


def make_gym_game(game: str, settings: Env) -> Game:
    spec = registration(game)
    options = spec.kwargs
    if "AtariEnv" in str(spec.entry_point) and options.get("obs_type") != "ram":
        from ablate.envs.atari import Atari

        # The id's own frame skip and sticky actions, once, with the paper's 84 × 84 pixels.
        skip = options.get("frameskip", 4)
        return Atari(
            options["game"],
            repeat=skip if isinstance(skip, int) and skip > 1 else 4,
            noop_max=settings.noop_max,
            sticky=options.get("repeat_action_probability", 0.0),
            all_actions=options.get("full_action_space", False),
        )
    return GymGame(spec)


class GymGame(Game):
    def __init__(self, registered: gymnasium.envs.registration.EnvSpec) -> None:
        self._registered = registered
        self._options: dict[str, Any] = {}
        self._env = self._make()
        self._actions = list_actions(self._env.action_space)
        self._encode, scale = frame_encoder(self._env.observation_space)
        frame = self._encode(self._env.observation_space.sample())
        skip = registered.kwargs.get("frameskip")
        self.spec = Spec(
            frame.shape,
            frame.dtype.name,
            tuple(map(str, self._actions)),
            scale,
            frames_per_step=skip if isinstance(skip, int) else 1,
            time_limit=registered.max_episode_steps,
        )
        self._played = False

    def _make(self) -> gymnasium.Env:
        with self._naming_missing_packages():
            return gymnasium.make(self._registered, disable_env_checker=True, **self._options)

    @contextmanager
    def _naming_missing_packages(self) -> Iterator[None]:
        try:
            yield
        except gymnasium.error.DependencyNotInstalled as error:
            raise UsageError(f"{self._registered.id} needs another package. {error}") from None

    def reset(self, seed: int | None) -> np.ndarray:
        if seed is not None and self._played:
            # Many environments keep something across a seeded reset; a new one cannot.
            self._env.close()
            self._env = self._make()
        self._played = True
        return self._encode(self._env.reset(seed=seed)[0])

    def step(self, action: int) -> Step:
        observation, reward, terminated, truncated, _ = self._env.step(self._actions[action])
        return self._encode(observation), float(reward), False, terminated, truncated

    def frame_of(self, observation: Any) -> np.ndarray:
        return self._encode(observation)

    def action_of(self, index: int) -> Any:
        return self._actions[index]

    def open_screen(self) -> None:
        if "rgb_array" in self._env.metadata.get("render_modes", ()):
            self._options = {"render_mode": "rgb_array"}
            self._env.close()
            self._env = self._make()

    def picture(self, frame: np.ndarray) -> np.ndarray:
        with self._naming_missing_packages():
            return np.asarray(self._env.render()) if self._options else super().picture(frame)
