"""The games. Each family is imported only when it is asked for."""

from ablate.config import Env
from ablate.envs.game import Game
from ablate.envs.repeat import repeated
from ablate.errors import UsageError
from ablate.own_code import Code, code_behind

_ONLY_FOR_GYM = ("kwargs", "wrappers", "layout", "pixel_scale", "action_mask")


def canonical_name(env: Env, game: str) -> str:
    """The one spelling of a game, so that every way of typing it is the same run."""
    if env.name == "atari":
        from ablate.envs.atari import rom_name

        return rom_name(game)
    if env.name == "minatar":
        from ablate.envs.minatar import GAMES
        from ablate.envs.names import find_game

        return find_game(game, GAMES, "MinAtar")
    if env.name == "gym":
        from ablate.envs.gym.registry import full_id

        return full_id(game)
    if game.lower() != env.name:
        raise UsageError(f"env={env.name} has no game '{game}'. Add env=atari, env=minatar or env=gym.")
    return env.name


def code_of_game(env: Env, game: str) -> Code:
    if env.name != "gym":
        return code_behind()
    from ablate.envs.gym.registry import modules_behind

    return code_behind(*modules_behind(env, game))


def settle(env: Env, game: str) -> Env:
    """Fill in what follows from the game, and refuse settings that it would ignore."""
    if env.sticky and env.name not in ("atari", "minatar"):
        raise UsageError(f"env={env.name} has no sticky actions. Leave env.sticky at 0.")
    if env.name == "gym":
        from ablate.envs.gym.settling import settle_gym

        env = env.model_copy(update={"source": code_of_game(env, game).digest})
        return env if env.is_settled else settle_gym(env, game)
    if env.noop_max and env.name != "atari":
        raise UsageError(f"env={env.name} has no no-op starts. Leave env.noop_max at 0.")
    for key in _ONLY_FOR_GYM:
        if getattr(env, key) not in ({}, (), "auto", None, False):
            raise UsageError(f"env={env.name} takes no env.{key}. Remove it, or use env=gym.")
    return env.model_copy(update={"action_repeat": env.action_repeat or 1, "own_limit": True})


def make_game(env: Env, game: str, in_background: bool = False) -> Game:
    """`env` is settled, or was stored with a run. `in_background` says that there is a thread for `Game.begin`."""
    assert env.action_repeat
    if env.name == "atari":
        from ablate.envs.atari import Console, make_atari

        return make_atari(Console(game, env.action_repeat, env.noop_max, env.sticky), in_background)
    if env.name == "gym":
        from ablate.envs.gym import make_gym_game

        return make_gym_game(env, game, in_background)
    if env.name == "minatar":
        from ablate.envs.minatar import MinAtar

        return repeated(MinAtar(game, env.sticky), env.action_repeat)
    if env.name == "lineworld":
        from ablate.envs.lineworld import LineWorld

        return repeated(LineWorld(), env.action_repeat)
    from ablate.envs.catch import Catch

    return repeated(Catch(), env.action_repeat)


def check_game(env: Env, game: str) -> None:
    """Refuse a game that could not repeat a run. It may take a second, once."""
    if env.name == "gym":
        from ablate.envs.gym.trial import try_out

        try_out(env, game)
