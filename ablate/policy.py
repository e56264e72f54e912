"""A trained agent, loaded from its run folder."""

import pickle
import warnings
from collections.abc import Iterator
from math import prod
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from ablate.config import Config
from ablate.envs import make_game
from ablate.envs.lanes import Lanes
from ablate.errors import UsageError
from ablate.learning.acting import QValues
from ablate.learning.build import build_head, build_q_function
from ablate.learning.exploration.epsilon import epsilon_greedy
from ablate.sources import edited_since
from ablate.storage.records import read_run
from ablate.streams import Uniforms


class Moment(NamedTuple):
    """One step of an episode."""

    q: np.ndarray  # of each action
    action: int
    score: float  # raw, once the action is taken
    picture: np.ndarray | None  # of the state in which it was chosen


class Policy:
    def __init__(self, config: Config, weights: dict[str, Tensor]) -> None:
        assert config.history
        self.config, self._game = config, make_game(config.env, config.game)
        self.spec = self._game.spec
        self.state_shape = self.spec.stack_shape(config.history)
        head = build_head(config, self.spec, torch.device("cpu"))
        q = build_q_function([config], self.spec, head, torch.device("cpu"))
        expected = q.state_dict(0)
        if {k: t.shape for k, t in weights.items()} != {k: t.shape for k, t in expected.items()}:
            raise UsageError(
                f"model.pt does not fit q={config.q.name} on {config.game} as they are now. "
                "Restore the network's class and the environment that the run was trained with."
            )
        q.network.load(q.weights[0], weights)
        self._q_values = QValues(config, q, head.q_values)
        self._stack = np.zeros((config.history, *self.spec.shape), self.spec.dtype)

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> Self:
        path = Path(folder).expanduser()
        if (run := read_run(path)) is None:
            inside = min(path.glob("**/model.pt"), default=None)
            example = f", such as {inside.parent}" if inside else ""
            raise UsageError(f"{path} is not a run's folder. Give one that holds run.json{example}.")
        if run["status"] != "finished":
            raise UsageError(
                f"{path} has no trained agent: its status is {run['status']}. Give a finished run."
            )
        config = Config.model_validate(run["config"] | {"cuda_graph": False})
        for edited in edited_since(config):
            warnings.warn(f"The code of {edited} has changed since this run was trained.", stacklevel=3)
        try:
            weights = torch.load(path / "model.pt", weights_only=True)
        except OSError, RuntimeError, EOFError, pickle.UnpicklingError:
            raise UsageError(
                f"{path / 'model.pt'} is missing or damaged. Restore it, or delete the folder and train again."
            ) from None
        return cls(config, weights)

    def q_values(self, states: np.ndarray) -> np.ndarray:
        """From unscaled stacks of frames, [..., *state_shape], to [..., actions]."""
        states = np.asarray(states)
        batch = states.shape[: -len(self.state_shape)]
        if states.shape[len(batch) :] != self.state_shape:
            raise UsageError(f"States must end in shape {self.state_shape}, and these are {states.shape}.")
        q = self._q_values(self._stored(states).reshape(1, prod(batch), -1))
        return q.reshape(*batch, -1)

    def _stored(self, values: np.ndarray) -> np.ndarray:
        stored = values.astype(self.spec.dtype)
        if stored.dtype == np.uint8 and not np.array_equal(stored, values):
            raise UsageError("Pixels must be whole numbers from 0 to 255. Leave them unscaled.")
        return stored

    def reset(self) -> None:
        """Forget the last episode's frames."""
        self._stack[:] = 0

    def __call__(self, observation: Any, info: dict[str, Any] | None = None) -> Any:
        """The greedy action, for the environment's newest observation. A game with a mask needs its `info`."""
        if self.spec.masked and info is None:
            raise UsageError(
                "This agent was trained with env.action_mask=true. Call policy(observation, info)."
            )
        frame = self._game.frame_of(observation)
        if frame.squeeze().shape != self._stack[0].squeeze().shape:
            raise UsageError(
                f"An observation must be one frame of shape {self.spec.shape}, not {frame.shape}."
            )
        self._stack[:-1] = self._stack[1:]
        self._stack[-1] = self._stored(frame).reshape(self.spec.shape)
        q, legal = self.q_values(self._stack.reshape(self.state_shape)), self._game.legal_of(info or {})
        return self._game.action_of(int((q if legal is None else np.where(legal, q, -np.inf)).argmax()))

    def play(self, seed: int = 0, epsilon: float | None = None, pictures: bool = False) -> Iterator[Moment]:
        """One episode under the run's protocol, by default at its evaluation epsilon."""
        epsilon = self.config.eval.epsilon if epsilon is None else epsilon
        games, draws = (
            Lanes([self.config.model_copy(update={"seed": seed})]),
            Uniforms([seed], "play", (1, 2)),
        )
        (lane,) = games.lanes
        if pictures:
            lane.game.open_screen()
        games.reset("play")
        while True:
            picture = lane.game.picture(games.frames[0]).copy() if pictures else None
            q = self._q_values(games.states)
            actions = epsilon_greedy(q, games.legal, draws.at(lane.steps), epsilon)
            ended = games.step(actions).episodes
            yield Moment(q[0, 0], int(actions[0, 0]), ended[0].score if ended else lane.score, picture)
            if ended:
                return
