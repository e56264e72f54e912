"""What follows from a Gymnasium environment: its limit, its frame skip and how its observations are read.

The result is stored with the run. Whatever is left at its default reads the game as every earlier release did.
"""

from contextlib import closing
from functools import cache
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import TimeLimit

from ablate.config import Env
from ablate.envs.game import DEFAULT_EPISODE_CAP
from ablate.envs.gym import ale
from ablate.envs.gym.game import Maker, wrappers_skip
from ablate.envs.gym.layout import PICTURE_SIDE, evident_layout, leaves, stored_layout
from ablate.envs.gym.registry import layers, registration
from ablate.errors import UsageError

_HIGHEST_CODE = 16  # no picture is this dark


@cache
def settle_gym(asked: Env, game: str) -> Env:
    registered = registration(game, asked)
    replaces_skip = ale.is_atari(registered) and asked.action_repeat is not None
    if ale.is_atari(registered):
        ale.check_arguments(asked)
    env = asked.model_copy(
        update={"action_repeat": asked.action_repeat or 1, "own_skip": not replaces_skip, "own_limit": True}
    )
    if ale.is_preprocessed(registered, env):
        limit = registered.max_episode_steps or _emulators_limit(registered, env, 1)
        return env.model_copy(update={"max_episode_steps": env.max_episode_steps or limit})
    if env.noop_max:
        raise UsageError(f"With these settings {game} has no no-op starts. Leave env.noop_max at 0.")
    maker = Maker(env, game)
    made, call = maker.make(0)
    with closing(made):
        if replaces_skip and wrappers_skip(made) > 1:
            raise UsageError(f"env.action_repeat and a wrapper would both skip frames of {game}. Use one.")
        return env.model_copy(update=_limits(made, registered, env) | _reading(made, call, env, game))


def _emulators_limit(registered: EnvSpec, env: Env, further_skip: int) -> int:
    return -(-ale.frame_limit(registered) // (ale.frame_skip(registered, env) * further_skip))


def _limits(made: Any, registered: EnvSpec, env: Env) -> dict[str, Any]:
    assert env.action_repeat
    limits = [layer._max_episode_steps for layer in layers(made) if isinstance(layer, TimeLimit)]
    usual = max([DEFAULT_EPISODE_CAP, *limits])
    if ale.is_atari(registered):
        limits.append(usual := _emulators_limit(registered, env, wrappers_skip(made)))
    if env.max_episode_steps is None:
        return {"max_episode_steps": registered.max_episode_steps or usual}
    steps = env.max_episode_steps * (env.action_repeat * wrappers_skip(made) if env.own_skip else 1)
    return {"own_limit": all(steps <= limit for limit in limits)}


def _reading(made: Any, call: Any, env: Env, game: str) -> dict[str, Any]:
    space, settled = made.observation_space, dict[str, Any]()
    if env.layout == "auto" and (layout := evident_layout(space, game)) != stored_layout(space):
        settled["layout"] = layout
    in_bytes = [leaf for leaf in leaves(space) if leaf.is_bytes]
    if env.pixel_scale and not in_bytes:
        raise UsageError(f"env.pixel_scale is for bytes from 0 to 255, and {game} gives none. Remove it.")
    small = [leaf.may_be_image and max(leaf.space.shape) < PICTURE_SIDE for leaf in in_bytes]
    if in_bytes and all(small) and not env.pixel_scale:
        # MiniGrid and its like declare bytes, and fill them with the small codes of objects.
        starts = [call(made.reset, seed=seed)[0] for seed in range(3)]
        if 0 < max(np.max(leaf.of(start)) for leaf in in_bytes for start in starts) <= _HIGHEST_CODE:
            settled["pixel_scale"] = 1.0
    return settled
