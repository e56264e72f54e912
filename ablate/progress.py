"""What a person sees while training goes on: a bar on a terminal, plain lines elsewhere."""

import shutil
import sys
import time
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

from tqdm import tqdm

_SECONDS_BETWEEN_LINES = (5, 10, 15, 30, 60, 120, 300)  # a long run should not fill its log
_listener: Callable[[int], None] | None = None


def say(message: str, error: bool = False) -> None:
    """Print a line, over the bar if one is showing."""
    stream = sys.stderr if error else sys.stdout
    stream.write(("\r\x1b[K" if stream.isatty() else "") + message + "\n")
    stream.flush()


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds:.0f} s"


def columns(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)


def ranges(numbers: Sequence[int]) -> str:
    """As in 0-4,7."""
    stretches = ([n for _, n in group] for _, group in groupby(enumerate(numbers), lambda p: p[1] - p[0]))
    return ",".join(f"{s[0]}-{s[-1]}" if len(s) > 2 else ",".join(map(str, s)) for s in stretches)


def divert(listener: Callable[[int], None]) -> None:
    """From now on this process shows no progress. It tells `listener` of new steps, for another to show."""
    global _listener
    _listener = listener


class _Moment(NamedTuple):
    time: float
    step: int
    done: float


class Progress:
    """Of `runs` runs that share `total` steps. The first `warm_up` are too quick to tell the time left by."""

    def __init__(self, label: str, total: int, runs: int = 1, warm_up: int = 0) -> None:
        self._label, self._total, self._runs, self._warm_up = label, total, runs, warm_up
        self._bar: tqdm | None = None
        self._told: int | None = None
        self._anchor: _Moment | None = None
        self._lines, self._last_line = 0, time.monotonic()
        self.steps_per_s: float | None = None

    def show(self, step: int, note: str = "", done: float | None = None) -> None:
        """`done` is the share of the work, where steps differ in cost."""
        now = _Moment(time.monotonic(), step, step / self._total if done is None else done)
        if step >= self._warm_up:
            self._anchor = self._anchor or now
        parts = [note] if note else []
        if (anchor := self._anchor) and now.done > anchor.done:
            elapsed = now.time - anchor.time
            speed = self.steps_per_s = (step - anchor.step) / elapsed
            left = elapsed * (1 - now.done) / (now.done - anchor.done)
            parts[:0] = f"{speed * self._runs:,.0f} steps/s", f"{duration(left)} left"
        if _listener:
            _listener(0 if self._told is None else (step - self._told) * self._runs)
            self._told = step
        elif sys.stderr.isatty():
            if self._bar is None:
                layout = "{desc} {percentage:3.0f}%|{bar}|{postfix}"
                width, height = shutil.get_terminal_size()  # tqdm hides in a terminal that reports no size
                self._bar = tqdm(
                    None, self._label, 1, leave=False, bar_format=layout, ncols=width, nrows=height
                )
            self._bar.n, self._bar.postfix = now.done, ", ".join(parts)
            self._bar.refresh()
        elif (
            now.time - self._last_line
            >= _SECONDS_BETWEEN_LINES[min(self._lines, len(_SECONDS_BETWEEN_LINES) - 1)]
        ):
            say(", ".join([f"{self._label}: step {step:,} of {self._total:,}", *parts]), error=True)
            self._lines, self._last_line = self._lines + 1, now.time

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
