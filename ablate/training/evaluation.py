"""Scoring a cohort on whole episodes, in games of its own that training never sees."""

from collections.abc import Callable, Sequence

import numpy as np

from ablate.config import Config
from ablate.envs.lanes import Lanes, Outcome
from ablate.learning.exploration.epsilon import epsilon_greedy
from ablate.state import MemberArrays, State
from ablate.streams import Uniforms

_RANDOM_STEPS = 5000


class Overestimation(MemberArrays):
    """The mean of Q(s, a) minus the discounted return that followed, without storing an episode.

    A reward counts toward every earlier step's return since the last terminal: `_reach` is the sum of its
    discounts. Where an episode is cut off, the last prediction stands in for the rest.
    """

    saved = ("_reach", "_excess", "_steps")

    def __init__(self, shape: tuple[int, int], gamma: float) -> None:
        self._gamma = gamma
        self._reach, self._excess, self._steps = np.zeros(shape), np.zeros(shape), np.zeros(shape)

    def add(self, predicted: np.ndarray, outcome: Outcome, playing: np.ndarray) -> None:
        rewards, ends = outcome.rewards.copy(), outcome.terminals.copy()
        for episode in outcome.episodes:
            if not ends[episode.lane]:
                rewards[episode.lane], ends[episode.lane] = predicted.flat[episode.lane], True
        self._reach = self._gamma * self._reach + 1
        self._excess += np.where(playing, predicted - rewards.reshape(playing.shape) * self._reach, 0)
        self._steps += playing
        self._reach.flat[ends] = 0

    def mean(self, member: int) -> float:
        return float(self._excess[member].sum() / self._steps[member].sum())


class Evaluation(MemberArrays):
    """One evaluation, which can be saved between any two of its steps.

    Each member plays several games side by side. A lane starts new episodes until the member has used
    `eval.steps`, and every episode that was started is played out, so that short ones are not favoured.
    """

    saved = ("_playing", "_spent", "_capped")

    def __init__(
        self,
        members: Sequence[Config],
        games: Lanes,
        q_values: Callable[[np.ndarray], np.ndarray],
        step: int,
        alive: np.ndarray,
        on_gpu: bool = False,
    ) -> None:
        # With a large network it pays a CPU to leave out the lanes that have stopped.
        self._leaves_out_lanes = games.spec.is_large and not on_gpu
        self._settings, self.games, self._q_values = members[0].eval, games, q_values
        shape = (len(members), games.width)
        self._draws = Uniforms([m.seed for m in members], f"evaluation/{step}/exploration", (games.width, 2))
        self._playing = np.broadcast_to(alive[:, None], shape).copy()
        self._spent, self._capped = np.zeros(len(members), np.int64), np.zeros(len(members), np.int64)
        self.scores: list[list[float]] = [[] for _ in members]
        self._overestimation = Overestimation(shape, members[0].gamma)
        self._first_q = np.arange(self._playing.size).reshape(shape) * games.spec.actions
        self.ticks = 0
        games.reset(f"evaluation/{step}")

    @property
    def fraction_done(self) -> float:
        return min(1.0, float(self._spent.max()) / self._settings.steps)

    def play(self, pause: Callable[[], None]) -> None:
        """`pause` is called wherever the state may be saved."""
        while lanes := self._lanes_in_play():
            q = self._predict()
            actions = epsilon_greedy(q, self.games.legal, self._draws.at(self.ticks), self._settings.epsilon)
            outcome = self.games.step(actions, lanes)
            self._overestimation.add(q.take(self._first_q + actions), outcome, self._playing)
            self._spent += self._playing.sum(1)
            for episode in outcome.episodes:
                member = episode.lane // self.games.width
                self.scores[member].append(episode.score)
                self._capped[member] += episode.capped
                self._playing.flat[episode.lane] = self._spent[member] < self._settings.steps
            self.ticks += 1
            pause()

    def _lanes_in_play(self) -> list[int]:
        for member in self.games.failures:
            self._playing[member] = False
        return np.flatnonzero(self._playing).tolist()

    def _predict(self) -> np.ndarray:
        states = self.games.states
        if not self._leaves_out_lanes or self._playing.all():
            return self._q_values(states)
        lanes = np.argsort(~self._playing, axis=1, stable=True)[:, : self._playing.sum(1).max()]
        members = np.arange(len(states))[:, None]
        q = np.zeros((*self._playing.shape, self.games.spec.actions), np.float32)
        q[members, lanes] = self._q_values(states[members, lanes])
        return q

    def result(self, member: int) -> dict[str, float | None]:
        scores = self.scores[member]
        return {
            "episodes": len(scores),
            "score": float(np.mean(scores)),
            "score_sd": float(np.std(scores, ddof=1)) if len(scores) > 1 else None,
            "capped": int(self._capped[member]),
            "eval_steps": int(self._spent[member]),
            "overestimation": self._overestimation.mean(member),
        }

    def state(self, member: int) -> State:
        return super().state(member) | {
            "ticks": self.ticks,
            "scores": np.array(self.scores[member]),
            "games": self.games.state(member),
            "overestimation": self._overestimation.state(member),
        }

    def restore(self, member: int, state: State) -> None:
        super().restore(member, state)
        self.ticks, self.scores[member] = state["ticks"], state["scores"].tolist()
        self.games.restore(member, state["games"])
        self._overestimation.restore(member, state["overestimation"])


def random_scores(members: Sequence[Config], games: Lanes, alive: np.ndarray) -> np.ndarray:
    """What a uniformly random policy scores, [runs]. An untrained network is no such policy."""
    settings = members[0].eval
    settings = settings.model_copy(update={"epsilon": 1.0, "steps": min(settings.steps, _RANDOM_STEPS)})

    def no_preference(states: np.ndarray) -> np.ndarray:
        return np.zeros((*states.shape[:2], games.spec.actions), np.float32)

    players = [member.model_copy(update={"eval": settings}) for member in members]
    evaluation = Evaluation(players, games, no_preference, 0, alive)
    evaluation.play(lambda: None)
    return np.array([np.mean(scores) if scores else np.nan for scores in evaluation.scores])
