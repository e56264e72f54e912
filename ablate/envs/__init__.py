"""The games. Each family is imported only when it is asked for."""

from ablate.config import Env
from ablate.envs.game import Game
from ablate.envs.repeat import Repeat
from ablate.errors import UsageError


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
        from ablate.envs.gym import full_id

        return full_id(game)
    if game.lower() != env.name:
        raise UsageError(f"env={env.name} has no game '{game}'. Add env=atari, env=minatar or env=gym.")
    return env.name


def make_game(env: Env, game: str) -> Game:
    if env.sticky and env.name not in ("atari", "minatar"):
        raise UsageError(f"env={env.name} has no sticky actions. Leave env.sticky at 0.")
    if env.noop_max and env.name != "atari" and not game.startswith("ALE/"):
        raise UsageError(f"env={env.name} has no no-op starts. Leave env.noop_max at 0.")
    made: Game
    if env.name == "atari":
        from ablate.envs.atari import Atari

        return Atari(game, env.action_repeat, env.noop_max, env.sticky)
    if env.name == "minatar":
        from ablate.envs.minatar import MinAtar

        made = MinAtar(game, env.sticky)
    elif env.name == "gym":
        from ablate.envs.gym import make_gym_game

        made = make_gym_game(game, env)
    elif env.name == "lineworld":
        from ablate.envs.lineworld import LineWorld

        made = LineWorld()
    else:
        from ablate.envs.catch import Catch

        made = Catch()
    return Repeat(made, env.action_repeat) if env.action_repeat > 1 else made
