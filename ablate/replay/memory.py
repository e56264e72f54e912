"""A cohort's transitions, numbered from 0 in the order in which they happened.

A slot holds a transition and the newest frame of its state. The actors take turns, so the frame after it is
`actors` slots on, unless the episode ended there. Each frame is stored once, and stacks and n-step returns are
put together when they are read.
"""

from typing import NamedTuple

import numpy as np

from ablate.config import Config
from ablate.envs.game import Spec
from ablate.envs.lanes import Outcome
from ablate.replay.frames import CompressedFrames, Frames, PlainFrames, is_compressed
from ablate.replay.table import TRANSITION, enter, look_up
from ablate.state import State


class Batch(NamedTuple):
    """Arrays that are filled anew for each update. All start with [runs, batch]."""

    frames: np.ndarray  # [..., frames, values]: the state is the first `history`, and the next state the last
    actions: np.ndarray
    rewards: np.ndarray
    discounts: np.ndarray
    weights: np.ndarray
    legal: np.ndarray  # [..., 2, actions] for the state and the next, or [..., 2, 0] in a game with no mask


class Memory:
    def __init__(self, config: Config, spec: Spec, examples: np.ndarray) -> None:
        """`examples` are typical frames, [runs, n, values]."""
        assert config.history
        self.capacity, self.count, self.history = config.transitions_kept, 0, config.history
        self._actors, self._n_step, self._gamma = config.actors, config.n_step, config.gamma
        # The oldest stack needs room too, and so do the transitions whose n steps are still to come.
        self._turns = -(-self.capacity // self._actors) + self.history + self._n_step - 1
        runs, self._slots, self._frame = len(examples), self._turns * self._actors, examples[0, 0]
        self._frames: Frames = (CompressedFrames if is_compressed(config, spec) else PlainFrames)(
            self._slots, examples
        )
        self._table = np.zeros((runs, self._slots), TRANSITION)
        self._legal = np.ones((runs, self._slots + 1, spec.actions * spec.masked), bool)
        # Where a time limit cut an episode off: the frame after that transition, and its mask.
        self._cuts: list[dict[int, tuple[np.ndarray, np.ndarray]]] = [{} for _ in range(runs)]

    @property
    def stored(self) -> range:
        """The transitions to learn from: those whose n steps have all been played, or else the first."""
        return self.stored_after(self.count)

    def stored_after(self, steps: int) -> range:
        count = steps - steps % self._actors
        stop = max(count - (self._n_step - 1) * self._actors, min(count, self._actors))
        return range(max(0, stop - self.capacity), stop)

    def are_complete(self, numbers: np.ndarray) -> bool:
        """Whether all their n steps have been played, so that they will read the same later."""
        return numbers.max() < self.count - (self._n_step - 1) * self._actors

    def see(self, frames: np.ndarray, legal: np.ndarray | None) -> None:
        """Store the newest frame of each game's present state."""
        slot = self.count % self._slots
        self._frames.write(slot, frames.reshape(len(self._table), self._actors, -1))
        if legal is not None:
            self._legal[:, slot : slot + self._actors] = legal

    def add(self, outcome: Outcome, legal: np.ndarray | None = None) -> None:
        """One step of every actor, and the states that it led to."""
        enter(self._table, self.count, self.history, outcome.actions, outcome.rewards, outcome.terminals)
        for episode in outcome.episodes:
            member, actor = divmod(episode.lane, self._actors)
            number, is_cut = self.count + actor, episode.last_frame is not None
            entry, following = (self._table[member, (number + n) % self._slots] for n in (0, self._actors))
            entry["ended"], entry["cut"], following["depth"] = True, is_cut, 0
            if episode.last_frame is not None:
                mask = self._legal[0, -1] if episode.last_legal is None else episode.last_legal
                self._keep_cut(member, number, episode.last_frame.flatten(), mask)
        self.count += self._actors
        self.see(outcome.frames, legal)

    def _keep_cut(self, member: int, number: int, frame: np.ndarray, legal: np.ndarray) -> None:
        kept = self._cuts[member]
        kept[number] = frame, legal
        while (oldest := next(iter(kept))) <= number - self._slots:
            del kept[oldest]

    def blank_batch(self, size: int) -> Batch:
        shape = (len(self._table), size)
        frames = self.history + 1 if self._n_step == 1 else 2 * self.history  # one step apart, they overlap
        return Batch(
            np.zeros((*shape, frames, self._frame.size), self._frame.dtype),
            np.zeros(shape, np.int64),
            np.zeros(shape, np.float32),
            np.zeros(shape, np.float32),
            np.ones(shape, np.float32),
            np.ones((*shape, 2, self._legal.shape[2]), bool),
        )

    def read(self, numbers: np.ndarray, batch: Batch) -> None:
        """Fill `batch` with the transitions that have these `numbers`, [runs, batch]."""
        runs, _, frames, values = batch.frames.shape
        settings = self.count, self._actors, self.history, frames, self._n_step, self._gamma
        slots, cuts = look_up(self._table, numbers, settings, batch.actions, batch.rewards, batch.discounts)
        self._frames.read(slots.reshape(runs, -1), batch.frames.reshape(runs, -1, values))
        if batch.legal.size:
            batch.legal[:] = self._legal[np.arange(runs)[:, None, None], slots[:, :, [self.history - 1, -1]]]
        for member, index, number in cuts.tolist():
            batch.frames[member, index, -1], batch.legal[member, index, 1] = self._cuts[member][number]

    @property
    def needed(self) -> range:
        """The turns, each of a slot for every actor, that a checkpoint must hold."""
        newest = self.count // self._actors
        return range(max(0, newest + 1 - self._turns), newest + 1)

    def dump(self, member: int, turns: range) -> State:
        """The newest turn is not complete yet, so the next dump must start with it again."""
        numbers = range(turns.start * self._actors, turns.stop * self._actors)
        slots = np.arange(numbers.start, numbers.stop) % self._slots
        cuts = {number: cut for number, cut in self._cuts[member].items() if number in numbers}
        return {
            "start": numbers.start,
            "table": self._table[member, slots],
            "frames": self._frames.dump(member, slots),
            "legal": self._legal[member, slots],
            "cut_steps": list(cuts),
            "last_frames": np.array([frame for frame, _ in cuts.values()]),
            "last_legal": np.array([legal for _, legal in cuts.values()]),
        }

    def load(self, member: int, dump: State) -> None:
        """Take dumps back, oldest first."""
        stop = dump["start"] + len(dump["table"])
        self.count, slots = stop - self._actors, np.arange(dump["start"], stop) % self._slots
        self._table[member, slots] = dump["table"]
        self._frames.load(member, slots, dump["frames"])
        masks = [self._legal[0, -1]] * len(dump["cut_steps"])
        if self._legal.size:
            self._legal[member, slots], masks = dump["legal"], dump["last_legal"]
        for number, frame, legal in zip(dump["cut_steps"], dump["last_frames"], masks, strict=True):
            self._keep_cut(member, number, frame, legal)
