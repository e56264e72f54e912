"""Gymnasium's Atari ids, which bring a frame skip and a limit of their own."""

from dataclasses import replace

from gymnasium.envs.registration import EnvSpec

from ablate.config import Env
from ablate.envs.game import Game
from ablate.errors import UsageError

_PAPER_SKIP, _HALF_AN_HOUR = 4, 108_000  # in frames
_UNDERSTOOD = {
    *("game", "frameskip", "repeat_action_probability", "full_action_space"),
    *("max_num_frames_per_episode", "obs_type", "render_mode", "mode", "difficulty"),
}


def is_atari(registered: EnvSpec) -> bool:
    return "AtariEnv" in str(registered.entry_point)


def check_arguments(env: Env) -> None:
    skip, sticky = env.kwargs.get("frameskip", 1), env.kwargs.get("repeat_action_probability", 0)
    if type(skip) is not int or skip < 1:
        raise UsageError(f"env.kwargs.frameskip={skip} is not possible. Give a whole number from 1.")
    if type(sticky) not in (int, float) or not 0 <= sticky <= 1:
        raise UsageError(
            f"env.kwargs.repeat_action_probability={sticky} is not possible. Give one from 0 to 1."
        )
    if env.action_repeat and "frameskip" in env.kwargs:
        raise UsageError("env.action_repeat and env.kwargs.frameskip both set the frame skip. Give one.")


def is_preprocessed(registered: EnvSpec, env: Env) -> bool:
    """Whether it gets the paper's 84 × 84 pixels. Otherwise it is an environment like any other."""
    given = {key for key, value in registered.kwargs.items() if value is not None}
    as_it_comes = env.wrappers or registered.additional_wrappers or env.layout != "auto" or env.action_mask
    pixels = registered.kwargs.get("obs_type") != "ram" and not env.pixel_scale
    return is_atari(registered) and pixels and given <= _UNDERSTOOD and not as_it_comes


def frame_skip(registered: EnvSpec, env: Env) -> int:
    """The frames in one step of the emulator. For a random skip, about its mean."""
    if not env.own_skip:
        assert env.action_repeat
        return env.action_repeat
    skip = registered.kwargs.get("frameskip", _PAPER_SKIP)
    if is_preprocessed(registered, env):
        fixed = isinstance(skip, int) and (skip > 1 or "frameskip" in env.kwargs)
        return skip if fixed else _PAPER_SKIP
    return skip if isinstance(skip, int) else (sum(skip) - 1) // 2


def frame_limit(registered: EnvSpec) -> int:
    return registered.kwargs.get("max_num_frames_per_episode") or _HALF_AN_HOUR


def adjusted(registered: EnvSpec, env: Env) -> EnvSpec:
    """Without the skip and the limit that the settings replace."""
    arguments = dict(registered.kwargs)
    if not env.own_skip:
        arguments["frameskip"] = env.action_repeat
    if not env.own_limit:
        arguments["max_num_frames_per_episode"] = None
    return replace(registered, kwargs=arguments)


def emulator(registered: EnvSpec, env: Env, in_background: bool) -> Game:
    from ablate.envs.atari import Console, make_atari, rom_name

    skip, options = frame_skip(registered, env), registered.kwargs
    sticky = options.get("repeat_action_probability", 0.0)
    switches = (options.get(name) for name in ("mode", "difficulty"))
    console = Console(
        rom_name(options["game"]),
        skip,
        env.noop_max,
        sticky,
        bool(options.get("full_action_space")),
        *switches,
    )
    game = make_atari(console, in_background)
    game.spec = replace(game.spec, reading=f"the paper's grey image of 84 × 84, with a frame skip of {skip}")
    return game
