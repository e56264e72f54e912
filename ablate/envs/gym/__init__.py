"""Any Gymnasium environment with discrete actions."""

from ablate.config import Env
from ablate.envs.game import Game
from ablate.envs.gym import ale
from ablate.envs.gym.game import GymGame
from ablate.envs.gym.registry import registration
from ablate.envs.repeat import repeated


def make_gym_game(env: Env, game: str, in_background: bool) -> Game:
    assert env.action_repeat
    registered = registration(game, env)
    is_preprocessed = ale.is_preprocessed(registered, env)
    made = ale.emulator(registered, env, in_background) if is_preprocessed else GymGame(env, game)
    return repeated(made, env.action_repeat if env.own_skip else 1)
