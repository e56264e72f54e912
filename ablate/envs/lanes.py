"""Many games played in step: frame stacks, episodes, scores, failures and exact restoration."""

from collections.abc import Iterator, Sequence
from math import isfinite
from typing import NamedTuple

import numpy as np

from ablate.config import Config
from ablate.envs.game import GameChanged, Spec
from ablate.envs.lane import Lane
from ablate.errors import UsageError
from ablate.state import State


class Episode(NamedTuple):
    """A whole game that has just ended."""

    lane: int
    score: float  # raw
    capped: bool
    last_frame: np.ndarray | None  # where the episode was cut off, so that its value can be bootstrapped
    last_legal: np.ndarray | None = None  # the mask that goes with `last_frame`


class Outcome(NamedTuple):
    """One step of every lane."""

    actions: np.ndarray
    rewards: np.ndarray  # as the learner sees them
    terminals: np.ndarray  # likewise
    frames: np.ndarray  # the newest frame; after an episode's end, the first of the next
    episodes: list[Episode]


class Lanes:
    """`width` games for each member of a cohort. Lane `member * width + i` is that member's i-th.

    A member whose game goes wrong is entered in `failures`. Its lanes then idle: they have reward 0 and end no
    episode. A member that is alone has no others to spare, so its failure is raised.
    """

    def __init__(self, members: Sequence[Config], width: int = 1, threads: int = 1) -> None:
        config = members[0]
        assert config.history and config.env.max_episode_steps
        self._cap, self._life_terminal = config.env.max_episode_steps, config.env.life_terminal
        self._clip, self._game_name, self._history = config.clip_rewards, config.game, config.history
        self._ahead, self.width = threads - 1, width
        self.run_in_background = threads > 1
        self.lanes = [Lane(member, self.run_in_background) for member in members for _ in range(width)]
        self.spec = self.lanes[0].game.spec
        self._stacks = np.zeros((len(self.lanes), config.history, *self.spec.shape), self.spec.dtype)
        self.states = self._stacks.reshape(len(members), width, -1)
        self.frames = self._stacks[:, -1]
        self._masks = np.ones((len(self.lanes), self.spec.actions), bool) if self.spec.masked else None
        # [members, width, actions], for `states`. Some action is always legal.
        self.legal = None if self._masks is None else self._masks.reshape(len(members), width, -1)
        self._may_be_nan = not self.spec.trusted and self.frames.dtype.kind == "f"
        self._is_checked = self.spec.masked or self._may_be_nan
        self.failures: dict[int, Exception] = {}
        self.truncated_after: int | None = None  # the steps of the last episode that a game itself cut off
        self._actions = np.zeros(len(self.lanes), np.int64)
        self._working: Sequence[int] = range(len(self.lanes))
        self._playing: Sequence[int] = self._working
        self._purpose, self._ticks = "", 0

    def reset(self, purpose: str) -> None:
        self._stacks[:] = 0
        self._purpose, self._ticks = purpose, 0
        for index in self._working:
            try:
                self._show(index, self.lanes[index].restart(f"{purpose}/{index % self.width}"))
            except Exception as error:
                self._fail(index, error)

    def start(self, actions: np.ndarray, playing: Sequence[int] | None = None) -> None:
        """Set a step going. With threads to spare, emulators work on it until `finish`."""
        self._actions = actions.ravel()
        if playing is not None and self.failures:
            playing = [index for index in playing if index // self.width not in self.failures]
        self._playing = self._working if playing is None else playing
        if self._ahead:
            for index in self._playing[: self._ahead]:
                self.lanes[index].game.begin(self._actions[index])

    def finish(self) -> Outcome:
        """Complete the step. Lanes that sat it out have reward 0, and their states mean nothing."""
        actions = self._actions.tolist()
        rewards, terminals = np.zeros(len(actions), np.float32), np.zeros(len(actions), bool)
        episodes: list[Episode] = []
        self._ticks += 1
        if self._history > 1:
            self._stacks[:, :-1] = self._stacks[:, 1:]
        for index in self._keeping_ahead(actions) if self._ahead else self._playing:
            try:
                reward, terminal = self._play(index, actions[index], episodes)
            except Exception as error:
                self._fail(index, error)
                continue
            if reward:
                rewards[index] = max(-1.0, min(1.0, reward)) if self._clip else reward
            if terminal:
                terminals[index] = True
        return Outcome(self._actions, rewards, terminals, self.frames, episodes)

    def step(self, actions: np.ndarray, playing: Sequence[int] | None = None) -> Outcome:
        self.start(actions, playing)
        return self.finish()

    def _keeping_ahead(self, actions: list[int]) -> Iterator[int]:
        for turn, index in enumerate(self._playing, self._ahead):
            if turn < len(self._playing):
                self.lanes[self._playing[turn]].game.begin(actions[self._playing[turn]])
            yield index

    def _play(self, index: int, action: int, episodes: list[Episode]) -> tuple[float, bool]:
        lane = self.lanes[index]
        frame, reward, life_lost, terminated, truncated = lane.game.step(action)
        if not isfinite(reward):
            raise self._fault(f"a reward of {reward}", "Rewards must be finite.")
        lane.log.append(action)
        lane.score += reward
        lane.steps += 1
        if terminated or truncated or lane.steps >= self._cap:
            ended = (
                Episode(index, lane.score, False, None) if terminated else self._cut(index, frame, truncated)
            )
            self._stacks[index] = 0
            self._show(index, lane.next_episode())
            episodes.append(ended)
        elif self._is_checked:
            self._show(index, frame)
        else:
            self.frames[index] = frame
        return reward, terminated or (life_lost and self._life_terminal)

    def _cut(self, index: int, frame: np.ndarray, truncated: bool) -> Episode:
        lane, legal = self.lanes[index], self.lanes[index].game.legal
        if truncated:
            self.truncated_after = lane.steps
        if legal is not None:
            legal = legal.copy() if legal.any() else np.ones_like(legal)
        return Episode(index, lane.score, not truncated, np.array(frame, self.spec.dtype), legal)

    def _show(self, index: int, frame: np.ndarray) -> None:
        self.frames[index] = frame
        if self._may_be_nan and not np.isfinite(self.frames[index]).all():
            raise self._fault("an observation that is not finite", "Clip it, or end the episode there.")
        if self._masks is not None:
            self._masks[index] = self.lanes[index].game.legal
            if not np.count_nonzero(self._masks[index]):
                raise self._fault("no legal action", "End the episode there, or allow an action that passes.")

    def _moment(self) -> str:
        return f"at step {self._ticks * self.width:,} of {self._purpose.replace('/', ' at step ')}"

    def _fault(self, what: str, mend: str) -> UsageError:
        return UsageError(f"{self._game_name} gave {what} {self._moment()}. {mend}")

    def _fail(self, index: int, error: Exception) -> None:
        if len(self.states) == 1:
            raise error
        self.failures.setdefault(index // self.width, error)
        self._working = [other for other in self._working if other // self.width not in self.failures]
        self._stacks[index] = 0
        if self._masks is not None:
            self._masks[index] = True

    def _lanes_of(self, member: int) -> range:
        return range(member * self.width, (member + 1) * self.width)

    def state(self, member: int) -> State:
        return {
            str(slot): self.lanes[index].state()
            | {"stack": self._stacks[index], "action": int(self._actions[index]), "ticks": self._ticks}
            for slot, index in enumerate(self._lanes_of(member))
        }

    def restore(self, member: int, state: State) -> None:
        for slot, index in enumerate(self._lanes_of(member)):
            try:
                self._replay(index, state[str(slot)])
            except GameChanged:
                raise
            except Exception as error:
                self._fail(index, error)
        self._playing = self._working

    def _replay(self, index: int, saved: State) -> None:
        lane = self.lanes[index]
        self._purpose = saved["purpose"].rpartition("/")[0]
        self._ticks = saved.get("ticks", len(saved["log"]))
        self._show(index, lane.restart(saved["purpose"], saved["seeding"]))
        for action in saved["log"].tolist():
            self._play(index, action, [])
        if not lane.scored_as(saved) or self.frames[index].tobytes() != saved["stack"][-1].tobytes():
            raise GameChanged(
                f"{self._game_name} played differently from the same seed and actions, so it cannot resume. "
                "Restore it as it was and let it draw only from reset(seed=...), or delete the run's folder."
            )
        self._stacks[index], self._actions[index] = saved["stack"], saved["action"]


def evaluation_width(config: Config, spec: Spec) -> int:
    """Games side by side share a forward pass, but each is played out: so a short evaluation gets few."""
    assert config.env.max_episode_steps
    longest = min(config.env.max_episode_steps, spec.time_limit or config.env.max_episode_steps)
    typical = max(10, longest // (1 if spec.time_limit else 5))
    return max(1, min(16 if spec.is_large else 32, config.eval.steps // typical))
