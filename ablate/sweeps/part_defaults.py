"""The settings of the agent's parts that depend on the game, and those that the switches leave unused."""

from typing import Any

import numpy as np

from ablate.config import Config
from ablate.config.conflicts import conflict_in
from ablate.envs.lanes import Lanes
from ablate.errors import UsageError
from ablate.plugins import load_class

_RANDOM_STEPS = 2000
_MARGIN = 1.2  # so that a return at the limit does not lie on the support's edge
_bounds: dict[str, float] = {}


def with_part_defaults(config: Config) -> Config:
    head = config.head
    if head.name in ("categorical", "quantile") and head.atoms is None:
        atoms = 51 if head.name == "categorical" else 200 if config.env.name == "atari" else 16
        config = _changed(config, "head.atoms", atoms)
    if head.name == "categorical" and head.v_min is None:
        config = _changed(config, "head.v_min", -_return_bound(config))
    if head.name == "categorical" and head.v_max is None:
        config = _changed(config, "head.v_max", _return_bound(config))
    for key in config.unused:
        section, _, field = key.partition(".")
        if field and not (declared := type(getattr(config, section)).model_fields[field]).is_required():
            config = _changed(config, key, declared.default)  # which leaves it out of the run's identity
    if reason := conflict_in(config):
        raise UsageError(reason)
    if config.replay.cls and config.loss == "huber" and hasattr(load_class(config.replay), "feedback"):
        # Stored runs without this mark gave the sampler clipped errors, and must not pass for these.
        config = _changed(config, "replay.source", f"{config.replay.source}-unclipped")
    return config


def _changed(config: Config, key: str, value: Any) -> Config:
    section, _, field = key.partition(".")
    return config.model_copy(update={section: getattr(config, section).model_copy(update={field: value})})


def _return_bound(config: Config) -> float:
    """How far from 0 a discounted return may be, judged from random play with a fixed seed.

    It is the largest of 1, the returns seen, and the return of getting the usual reward for ever.
    """
    key = config.model_dump_json(include={"env", "game", "gamma", "clip_rewards"})
    if key not in _bounds:
        rewards, ends = _random_play(config.model_copy(update={"seed": 0}))
        assert config.env.max_episode_steps
        horizon = 1 / (1 - config.gamma) if config.gamma < 1 else config.env.max_episode_steps
        largest, following = max(1.0, abs(float(np.median(rewards))) * horizon), 0.0
        for reward, is_end in zip(reversed(rewards), reversed(ends), strict=True):
            following = reward + config.gamma * following * (not is_end)
            largest = max(largest, abs(following))
        _bounds[key] = float(f"{_MARGIN * largest:.2g}")
    return _bounds[key]


def _random_play(config: Config) -> tuple[list[float], list[bool]]:
    games, random, rewards, ends = Lanes([config]), np.random.default_rng(0), [], []
    games.reset("support")
    for _ in range(_RANDOM_STEPS):
        legal = np.arange(games.spec.actions) if games.legal is None else np.flatnonzero(games.legal)
        outcome = games.step(random.choice(legal, 1))
        rewards.append(float(outcome.rewards[0]))
        ends.append(bool(outcome.terminals[0] or outcome.episodes))
    return rewards, ends
