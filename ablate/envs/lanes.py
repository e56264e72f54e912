"""Many games played in step: frame stacks, episodes, scores and exact restoration."""

from array import array
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ablate.config import Config
from ablate.envs import make_game
from ablate.envs.game import Spec
from ablate.errors import UsageError
from ablate.state import State
from ablate.streams import generator

# A lane is restored by replaying its actions since the last seeded reset. This bounds that log.
RESEED_AFTER = 10_000


class Episode(NamedTuple):
    """A whole game that has just ended."""

    lane: int
    score: float  # raw
    capped: bool
    last_frame: np.ndarray | None  # where the episode was cut off, so that its value can be bootstrapped


class Outcome(NamedTuple):
    """One step of every lane."""

    actions: np.ndarray
    rewards: np.ndarray  # as the learner sees them
    terminals: np.ndarray  # likewise
    frames: np.ndarray  # the newest frame; after an episode's end, the first of the next
    episodes: list[Episode]


class Lane:
    """One game, and the log that can bring it back."""

    def __init__(self, config: Config) -> None:
        self.game = make_game(config.env, config.game)
        self._seed = config.seed

    def restart(self, purpose: str, seeding: int = 0) -> np.ndarray:
        self.purpose, self.seeding, self.log = purpose, seeding, array("H")
        self.score, self.steps = 0.0, 0
        return self.game.reset(int(generator(self._seed, purpose, seeding).integers(2**31 - 1)))

    def next_episode(self) -> np.ndarray:
        if len(self.log) >= RESEED_AFTER:
            return self.restart(self.purpose, self.seeding + 1)
        self.score, self.steps = 0.0, 0
        return self.game.reset(None)


class Lanes:
    """`width` games for each member of a cohort. Lane `member * width + i` is that member's i-th."""

    def __init__(self, members: Sequence[Config], width: int = 1, threads: int = 1) -> None:
        config = members[0]
        assert config.history and config.env.max_episode_steps
        self._cap, self._life_terminal = config.env.max_episode_steps, config.env.life_terminal
        self._clip, self._game_name = config.clip_rewards, config.game
        self._threads, self.width = threads, width
        self.lanes = [Lane(member) for member in members for _ in range(width)]
        self.spec = self.lanes[0].game.spec
        self._stacks = np.zeros((len(self.lanes), config.history, *self.spec.shape), self.spec.dtype)
        self.states = self._stacks.reshape(len(members), width, -1)
        self.frames = self._stacks[:, -1]
        self._actions = np.zeros(len(self.lanes), np.int64)
        self._playing: Sequence[int] = range(len(self.lanes))

    def reset(self, purpose: str) -> None:
        self._stacks[:] = 0
        for index, lane in enumerate(self.lanes):
            self.frames[index] = lane.restart(f"{purpose}/{index % self.width}")

    def start(self, actions: np.ndarray, playing: Sequence[int] | None = None) -> None:
        """Set a step going. With threads to spare, emulators work on it until `finish`."""
        self._actions = actions.ravel()
        self._playing = range(len(self.lanes)) if playing is None else playing
        for index in self._playing[: self._threads - 1]:
            self.lanes[index].game.begin(self._actions[index])

    def finish(self) -> Outcome:
        """Complete the step. Lanes that sat it out have reward 0, and their states mean nothing."""
        actions, playing, ahead = self._actions.tolist(), self._playing, self._threads - 1
        rewards, terminals = np.zeros(len(actions), np.float32), np.zeros(len(actions), bool)
        episodes: list[Episode] = []
        if self._stacks.shape[1] > 1:
            self._stacks[:, :-1] = self._stacks[:, 1:]
        for turn, index in enumerate(playing):
            if ahead and turn + ahead < len(playing):
                upcoming = playing[turn + ahead]
                self.lanes[upcoming].game.begin(actions[upcoming])
            reward, terminal = self._play(index, actions[index], episodes)
            if reward:
                rewards[index] = max(-1.0, min(1.0, reward)) if self._clip else reward
            if terminal:
                terminals[index] = True
        return Outcome(self._actions, rewards, terminals, self.frames, episodes)

    def step(self, actions: np.ndarray, playing: Sequence[int] | None = None) -> Outcome:
        self.start(actions, playing)
        return self.finish()

    def _play(self, index: int, action: int, episodes: list[Episode]) -> tuple[float, bool]:
        lane = self.lanes[index]
        frame, reward, life_lost, terminated, truncated = lane.game.step(action)
        lane.log.append(action)
        lane.score += reward
        lane.steps += 1
        if terminated or truncated or lane.steps >= self._cap:
            capped = not (terminated or truncated)
            episodes.append(Episode(index, lane.score, capped, None if terminated else frame))
            frame = lane.next_episode()
            self._stacks[index] = 0
        self.frames[index] = frame
        return reward, terminated or (life_lost and self._life_terminal)

    def _lanes_of(self, member: int) -> range:
        return range(member * self.width, (member + 1) * self.width)

    def state(self, member: int) -> State:
        return {
            str(slot): {
                "purpose": self.lanes[index].purpose,
                "seeding": self.lanes[index].seeding,
                "log": np.array(self.lanes[index].log),
                "score": self.lanes[index].score,
                "stack": self._stacks[index],
                "action": int(self._actions[index]),
            }
            for slot, index in enumerate(self._lanes_of(member))
        }

    def restore(self, member: int, state: State) -> None:
        for slot, index in enumerate(self._lanes_of(member)):
            saved, lane = state[str(slot)], self.lanes[index]
            self.frames[index] = lane.restart(saved["purpose"], saved["seeding"])
            for action in saved["log"].tolist():
                self._play(index, action, [])
            if lane.score != saved["score"] or self.frames[index].tobytes() != saved["stack"][-1].tobytes():
                raise UsageError(
                    f"{self._game_name} played differently from the same seed and actions, so it cannot resume. "
                    "Make it draw only from reset(seed=...), or delete the run's folder to start afresh."
                )
            self._stacks[index], self._actions[index] = saved["stack"], saved["action"]


def evaluation_width(config: Config, spec: Spec) -> int:
    """Games side by side share a forward pass, but each is played out: so a short evaluation gets few."""
    assert config.env.max_episode_steps
    longest = min(config.env.max_episode_steps, spec.time_limit or config.env.max_episode_steps)
    typical = max(10, longest // (1 if spec.time_limit else 5))
    return max(1, min(16 if spec.is_large else 32, config.eval.steps // typical))
