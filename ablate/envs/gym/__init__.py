"""Any Gymnasium environment with discrete actions."""

from ablate.config import Env
from ablate.envs.game import Game
from ablate.envs.gym import ale
from ablate.envs.gym.game import GymGame
from ablate.envs.gym.registry import registration
from ablate.envs.repeat import repeated


def make_gym_game(env: Env, game: str) -> Game:
    assert env.action_repeat
    registered = registration(game, env)
    made = ale.emulator(registered, env) if ale.is_preprocessed(registered, env) else GymGame(env, game)
    return repeated(made, env.action_repeat if env.own_skip else 1)
