"""A call in a process of its own, which ends when its parent does.

Each is forked from a server that has imported torch and done nothing else. So it starts at once, and inherits
neither threads nor a GPU's context.
"""

import atexit
import multiprocessing
import os
import signal
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection, wait
from typing import Any

import psutil

from ablate import progress
from ablate.errors import UsageError
from ablate.interrupts import SIGNALS, catching_signals

_ORPHANS_GRACE_S = 120
_LONGEST_SOCKET_FOLDER = 70  # a socket's whole path may have 107 bytes


@cache
def _context() -> Any:
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    from multiprocessing import forkserver, resource_tracker

    if len(tempfile.gettempdir().encode()) > _LONGEST_SOCKET_FOLDER:
        tempfile.tempdir = "/tmp"
    forkserver.set_forkserver_preload(["ablate.launching.preload"])
    resource_tracker.ensure_running()
    others = psutil.Process().children()
    # The server inherits the mask, and so outlives a signal to the whole group. Its children lift it when ready.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
    forkserver.ensure_running()
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    for server in set(psutil.Process().children()) - set(others):
        atexit.register(_reap, server)
    return multiprocessing.get_context("forkserver")


def _reap(server: psutil.Process) -> None:
    """Only then do `time` and SLURM's accounts see what the jobs used."""
    with suppress(psutil.Error):
        server.kill()
        server.wait()


class Child:
    def __init__(self, call: Callable[[], Any], environment: dict[str, str] | None = None) -> None:
        self.steps, self.result = 0, None
        self._messages, sender = _context().Pipe(duplex=False)
        self.process = _context().Process(target=_serve, args=(call, environment or {}, sender))
        self.process.start()
        sender.close()

    def has_ended(self) -> bool:
        """Also takes in what it has sent."""
        is_alive = self.process.is_alive()
        with suppress(EOFError):
            while self._messages.poll():
                kind, value = self._messages.recv()
                if kind == "steps":
                    self.steps += value
                else:
                    self.result = value
        return not is_alive

    def send_signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            if self.process.is_alive():
                os.kill(self.process.pid, number)


def wait_for_any(children: list[Child], seconds: float) -> None:
    wait([child.process.sentinel for child in children], seconds)


def in_own_process(call: Callable[[], Any]) -> Any:
    child = Child(call)
    while not child.has_ended():
        wait_for_any([child], 0.2)
    if isinstance(child.result, UsageError):
        raise child.result
    if child.process.exitcode:
        raise UsageError(f"A check before the training ended with status {child.process.exitcode}.")
    return child.result


def _serve(call: Callable[[], Any], environment: dict[str, str], sender: Connection) -> None:
    def send(kind: str, value: Any) -> None:
        with suppress(BrokenPipeError):
            sender.send((kind, value))

    os.environ.update(environment)
    progress.divert(lambda steps: send("steps", steps))
    with suppress(KeyboardInterrupt), catching_signals():
        if hasattr(signal, "pthread_sigmask"):
            signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)
        threading.Thread(target=_end_with_parent, daemon=True).start()
        try:
            send("result", call())
        except UsageError as error:
            send("result", error)


def _end_with_parent() -> None:
    parent: Any = multiprocessing.parent_process()
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_ORPHANS_GRACE_S)
    os._exit(1)
