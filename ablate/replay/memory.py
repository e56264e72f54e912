"""A cohort's transitions, numbered from 0 in the order in which they happened.

Slot t holds transition t and the newest frame of its state. The frame after it is in slot t + 1, unless the
episode ended there. So each frame is stored once, and stacks are put together when they are read.
"""

from typing import NamedTuple

import numpy as np

from ablate.envs.lanes import Outcome
from ablate.replay.frames import CompressedFrames, Frames, PlainFrames
from ablate.state import State

_TRANSITION = np.dtype(
    [
        ("reward", np.float32),
        ("action", np.uint16),
        ("depth", np.uint8),  # how many earlier frames of the stack belong to this episode
        ("terminal", np.bool_),
        ("ended", np.bool_),
        ("cut", np.bool_),  # ended by a time limit: the frame after it is kept apart
    ],
    align=True,
)


class Batch(NamedTuple):
    """Buffers that are filled anew for each update. All start with [runs, batch]."""

    frames: (
        np.ndarray
    )  # [..., history + 1, values]: the state is all but the last, the next all but the first
    actions: np.ndarray
    rewards: np.ndarray
    continues: np.ndarray  # 0 after a terminal, else 1
    weights: np.ndarray


class Memory:
    def __init__(self, capacity: int, history: int, examples: np.ndarray, compress: bool) -> None:
        """`examples` are typical frames, [runs, n, values]."""
        self.capacity, self.count, self._history = capacity, 0, history
        self._slots = capacity + history  # the oldest stack and the newest next frame need room too
        runs = len(examples)
        self._frames: Frames = (CompressedFrames if compress else PlainFrames)(self._slots, examples)
        self._table = np.zeros((runs, self._slots), _TRANSITION)
        self._columns = {name: self._table[name] for name in _TRANSITION.names or ()}
        self._last_frames: list[dict[int, np.ndarray]] = [{} for _ in range(runs)]
        self._first_rows = np.arange(runs)[:, None] * self._slots
        self._offsets = np.arange(1 - history, 2)
        self._deeper = np.minimum(np.arange(history) + 1, history - 1).astype(np.uint8)

    @property
    def stored(self) -> range:
        return range(max(0, self.count - self.capacity), self.count)

    def begin(self, frames: np.ndarray) -> None:
        self._frames.write(0, frames.reshape(len(frames), -1))

    def add(self, outcome: Outcome) -> None:
        slot, following = self.count % self._slots, (self.count + 1) % self._slots
        columns = self._columns
        columns["action"][:, slot] = outcome.actions
        columns["reward"][:, slot] = outcome.rewards
        columns["terminal"][:, slot] = outcome.terminals
        columns["ended"][:, slot] = columns["cut"][:, slot] = False
        columns["depth"][:, following] = self._deeper[columns["depth"][:, slot]]
        self._frames.write(following, outcome.frames.reshape(len(outcome.frames), -1))
        for member, _, _, last_frame, _ in outcome.episodes:
            columns["ended"][member, slot], columns["depth"][member, following] = True, 0
            if last_frame is not None:
                columns["cut"][member, slot] = True
                self._keep_last_frame(member, self.count, last_frame)
        self.count += 1

    def _keep_last_frame(self, member: int, step: int, frame: np.ndarray) -> None:
        kept = self._last_frames[member]
        kept[step] = frame.flatten()
        while (oldest := next(iter(kept))) <= step - self.capacity:
            del kept[oldest]

    def read(self, steps: np.ndarray, batch: Batch) -> None:
        """Fill `batch` with the transitions numbered `steps`, [runs, batch]."""
        rows = self._table.reshape(-1).take(steps % self._slots + self._first_rows)
        batch.actions[:], batch.rewards[:] = rows["action"], rows["reward"]
        np.logical_not(rows["terminal"], out=batch.continues)
        slots = (steps[..., None] + self._offsets) % self._slots
        if self._history > 1:
            slots[-self._offsets > rows["depth"][..., None]] = self._slots
        slots[..., -1][rows["ended"]] = self._slots
        runs, values = len(steps), batch.frames.shape[-1]
        self._frames.read(slots.reshape(runs, -1), batch.frames.reshape(runs, -1, values))
        for member, index in zip(*rows["cut"].nonzero(), strict=True):
            batch.frames[member, index, -1] = self._last_frames[member][steps[member, index]]

    @property
    def needed(self) -> range:
        """The slots, by number, that a checkpoint must hold."""
        return range(max(0, self.count + 1 - self._slots), self.count + 1)

    def dump(self, member: int, span: range) -> State:
        """The slots in `span`. The newest is not complete yet, so the next dump must start with it again."""
        slots = np.arange(span.start, span.stop) % self._slots
        last_frames = {step: frame for step, frame in self._last_frames[member].items() if step in span}
        return {
            "start": span.start,
            "table": self._table[member, slots],
            "frames": self._frames.dump(member, slots),
            "cut_steps": list(last_frames),
            "last_frames": np.array(list(last_frames.values())),
        }

    def load(self, member: int, dump: State) -> None:
        """Take dumps back, oldest first."""
        self.count = dump["start"] + len(dump["table"]) - 1
        slots = np.arange(dump["start"], self.count + 1) % self._slots
        self._table[member, slots] = dump["table"]
        self._frames.load(member, slots, dump["frames"])
        for step, frame in zip(dump["cut_steps"], dump["last_frames"], strict=True):
            self._keep_last_frame(member, step, frame)
