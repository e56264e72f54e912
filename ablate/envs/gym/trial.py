"""Playing two copies of an environment side by side before training, to see that its seed decides its course."""

import random
import time
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from typing import Any

import numpy as np

from ablate.config import Env
from ablate.envs.gym import ale
from ablate.envs.gym.game import GymGame
from ablate.envs.gym.registry import layers, registration
from ablate.errors import UsageError

_STEPS, _EPISODE_STEPS, _SECONDS = 96, 32, 1.0
_MEND = "Call super().reset(seed=seed) in its reset, and draw only from self.np_random."


@cache
def try_out(env: Env, game: str) -> None:
    if ale.is_preprocessed(registration(game, env), env):
        return
    with closing(GymGame(env, game)) as one, closing(GymGame(env, game)) as other:
        if one.spec.trusted and not env.action_mask:
            return
        try:
            _compare(one, other, game)
        except UsageError:
            raise
        except Exception as error:
            # Any other crash is left to the runs that meet it, which fail alone and show its traceback.
            if "action_mask" in one.info and not env.action_mask:
                raise UsageError(
                    f"{game} failed in random play ({type(error).__name__}: {error}), and it says which actions "
                    "are legal. Add env.action_mask=true."
                ) from None


def _compare(one: GymGame, other: GymGame, game: str) -> None:
    deadline = time.monotonic() + _SECONDS
    for step, (ours, theirs) in enumerate(zip(_course(one), _course(other), strict=True)):
        if step == 0:
            states = _generator_states(other)
            if loose := [name for name, state in _generator_states(one).items() if states.get(name) != state]:
                raise UsageError(
                    f"{game} has a generator that its seed does not reach, self.{loose[0]}, so a run could not "
                    f"repeat or resume. {_MEND}"
                )
        if ours != theirs:
            raise UsageError(
                f"{game} played differently twice from one seed and the same actions, so a run could not repeat "
                f"or resume. {_MEND}"
            )
        if step and time.monotonic() > deadline:
            return


def _course(game: GymGame) -> Iterator[bytes]:
    """All that can be seen of random play, in a form that equals itself even if it holds NaN."""

    def seen(frame: np.ndarray, *rest: Any) -> bytes:
        legal = b"" if game.legal is None else game.legal.tobytes()
        return np.asarray(frame).tobytes() + legal + np.array(rest, float).tobytes()

    choices = np.random.default_rng(0)
    yield seen(game.reset(1))
    for step in range(1, _STEPS):
        allowed = np.arange(game.spec.actions) if game.legal is None else np.flatnonzero(game.legal)
        frame, reward, _, terminated, truncated = game.step(int(choices.choice(allowed)))
        yield seen(frame, reward, terminated, truncated)
        if terminated or truncated or step % _EPISODE_STEPS == 0:
            yield seen(game.reset(None))


def _generator_states(game: GymGame) -> dict[str, str]:
    """These give away a generator that is drawn from too rarely to show in a short game."""
    states = {}
    for name, value in (entry for layer in layers(game.env) for entry in vars(layer).items()):
        if isinstance(value, np.random.Generator):
            states[name] = repr(value.bit_generator.state)
        elif isinstance(value, np.random.RandomState):
            states[name] = repr(value.get_state())
        elif type(value) is random.Random:
            states[name] = repr(value.getstate())
    return states
