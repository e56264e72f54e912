"""A Gymnasium environment as a game."""

import sys
from collections.abc import Callable
from contextlib import closing
from functools import cache, partial
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.wrappers import OrderEnforcing, TimeLimit

from ablate.config import Env
from ablate.envs.game import Game, Spec, Step
from ablate.envs.gym import ale
from ablate.envs.gym.actions import legal_actions, list_actions
from ablate.envs.gym.chance import OwnChance, seed_attributes
from ablate.envs.gym.observations import Encoder, reading_of
from ablate.envs.gym.registry import build, layers, modules_behind, naming_missing_packages, registration
from ablate.own_code import code_behind

# A seeded reset leaves nothing of these behind. Any other environment is made anew for one.
_FORGETFUL = ("gymnasium.envs.classic_control.", "gymnasium.envs.toy_text.")
# MiniGrid has actions that do nothing. At 0.99 they are worth almost as much as the best, and the agent stands still.
_MINIGRID_GAMMA = 0.9


class Maker:
    """What all of a game's lanes share: how to make it, and how far it can be trusted."""

    def __init__(self, env: Env, game: str) -> None:
        self._env, self.registered = env, registration(game, env)
        if ale.is_atari(self.registered):
            self.registered = ale.adjusted(self.registered, env)
        modules = modules_behind(env, game)
        code = code_behind(*modules)
        foreign = code.libraries - sys.stdlib_module_names - {"gymnasium", "ale_py", "numpy"}
        self.trusted = not (code.digest or foreign)
        self.forgetful = self.trusted and all(module.__name__.startswith(_FORGETFUL) for module in modules)
        # Swapping Python's generator takes longer than a small game's step, so it is done only if it may be used.
        self._generators = code.libraries & {"random", "torch"} | ({"random"} if foreign else set())

    def make(self, seed: int, **options: Any) -> tuple[gymnasium.Env, Callable[..., Any]]:
        """The environment, and the way to call its methods."""
        if self.trusted:
            made = build(self.registered, self._env, **options)
            if self.forgetful:
                _check_actions_quickly(made.unwrapped.action_space)
            return made, _directly
        chance = OwnChance(self._generators, seed)
        made = chance(build, self.registered, self._env, **options)
        seed_attributes(made.unwrapped, seed)
        return made, chance


def _check_actions_quickly(space: gymnasium.Space) -> None:
    """Gymnasium's own test of whether an action is in the space is a third of CartPole's step."""
    if isinstance(space, gymnasium.spaces.Discrete):
        vars(space)["contains"] = range(int(space.start), int(space.start + space.n)).__contains__


def _directly(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    return function(*arguments, **options)


class _Description(NamedTuple):
    maker: Maker
    spec: Spec
    actions: list[Any]
    encode: Encoder
    is_frame: bool  # whether the observation needs no encoding
    can_draw: bool


@cache
def _describe(env: Env, game: str) -> _Description:
    maker = Maker(env, game)
    registered, frames = maker.registered, 1
    with closing(maker.make(0)[0]) as made:
        space, actions = made.observation_space, list_actions(made.action_space)
        can_draw = "rgb_array" in made.metadata.get("render_modes", ())
        is_minigrid = any(kind.__module__.startswith("minigrid.") for kind in type(made.unwrapped).__mro__)
        if ale.is_atari(registered):
            frames = ale.frame_skip(registered, env) * wrappers_skip(made)
    reading = reading_of(space, env)
    spec = Spec(
        reading.shape,
        reading.dtype,
        tuple(map(str, actions)),
        reading.scale,
        frames_per_step=frames,
        time_limit=registered.max_episode_steps if env.own_limit else env.max_episode_steps,
        masked=env.action_mask,
        gamma=_MINIGRID_GAMMA if is_minigrid else Spec.gamma,
        trusted=maker.trusted,
        reading=reading.text,
    )
    is_frame = maker.trusted and space.shape == reading.shape[:1] and space.dtype == np.float32
    return _Description(maker, spec, actions, reading.encode, is_frame, can_draw)


def wrappers_skip(made: gymnasium.Env) -> int:
    """How many steps its wrappers make of one, by the names that Gymnasium's and Stable-Baselines3's use."""
    wrappers = [vars(layer) for layer in layers(made) if isinstance(layer, gymnasium.Wrapper)]
    return int(np.prod([own.get("frame_skip") or own.get("_skip") or 1 for own in wrappers]))


class GymGame(Game):
    def __init__(self, env: Env, game: str) -> None:
        self._maker, self.spec, self._actions, self._encode, self._is_frame, self._can_draw = _describe(
            env, game
        )
        self._masked = env.action_mask
        self._options: dict[str, Any] = {}
        self.env: Any = None  # made at the first reset, from that reset's seed
        self.info: dict[str, Any] = {}  # of the latest reset

    def _make(self, seed: int) -> None:
        self.close()
        self.env, self._call = self._maker.make(seed, **self._options)
        # Each of Gymnasium's own outer wrappers costs a call in every step, and counting here does their work.
        self._limit = sys.maxsize
        while type(self.env) in (TimeLimit, OrderEnforcing):
            self._limit = min(self._limit, vars(self.env).get("_max_episode_steps", sys.maxsize))
            self.env = self.env.env
        self._step = self.env.step if self._maker.trusted else partial(self._call, self.env.step)

    def close(self) -> None:
        if self.env is not None:
            self.env.close()

    def reset(self, seed: int | None) -> np.ndarray:
        if self.env is None or (seed is not None and not self._maker.forgetful):
            self._make(seed or 0)
        observation, self.info = self._call(self.env.reset, seed=seed)
        self._steps_left, self.legal = self._limit, self.legal_of(self.info)
        return self._encode(observation)

    def step(self, action: int) -> Step:
        observation, reward, terminated, truncated, info = self._step(self._actions[action])
        self._steps_left -= 1
        if self._masked and not terminated:
            self.legal = self.legal_of(info)
        frame = observation if self._is_frame else self._encode(observation)
        return frame, float(reward), False, terminated, truncated or not self._steps_left

    def frame_of(self, observation: Any) -> np.ndarray:
        return np.asarray(observation, np.float32) if self._is_frame else self._encode(observation)

    def legal_of(self, info: dict[str, Any]) -> np.ndarray | None:
        return legal_actions(info, len(self._actions)) if self._masked else None

    def action_of(self, index: int) -> Any:
        return self._actions[index]

    def open_screen(self) -> None:
        if self._can_draw:
            self._options = {"render_mode": "rgb_array"}

    def picture(self, frame: np.ndarray) -> np.ndarray:
        with naming_missing_packages(self._maker.registered.id):
            return np.asarray(self.env.render()) if self._options else super().picture(frame)
