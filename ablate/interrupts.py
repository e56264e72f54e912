"""Signals that ask a run to save and stop: Ctrl-C, pre-emption and SLURM's time-limit warning."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

WARNINGS = [getattr(signal, name) for name in ("SIGUSR1", "SIGUSR2") if hasattr(signal, name)]
SIGNALS = [signal.SIGINT, signal.SIGTERM, *WARNINGS]


class Stopped(BaseException):
    """Training was saved and left unfinished because of a signal."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


class StopRequest:
    """A handler that only notes the first signal. Training acts on it at its next safe point."""

    def __init__(self) -> None:
        self.number: int | None = None

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if self.number == number == signal.SIGINT:
            raise KeyboardInterrupt  # a second Ctrl-C does not wait for the save
        self.number = self.number or number


@contextmanager
def catching_signals() -> Iterator[StopRequest]:
    """Inside another such block this is the same request, so that no signal falls between the two."""
    outer = signal.getsignal(signal.SIGTERM)
    request = outer if isinstance(outer, StopRequest) else StopRequest()
    can_listen = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, request) for number in SIGNALS if can_listen}
    try:
        yield request
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
