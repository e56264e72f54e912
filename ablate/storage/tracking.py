"""Mirroring runs to Weights & Biases, from a thread, so that W&B can neither hold training up nor stop it."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from typing import Any

import psutil

from ablate.config import Config
from ablate.errors import UsageError, cause
from ablate.interrupts import StopRequest
from ablate.progress import say
from ablate.storage.claims import claiming
from ablate.storage.identity import run_folder
from ablate.storage.records import is_done, read_rows
from ablate.storage.wandb_run import MirroredRun, Rows, client, own_file

_LOG_EVERY_S = 5
_PATIENCE_S = 120  # longer than the client takes to give up on one run
_MOST_OPEN, _FILES_A_RUN = 128, 8
_PATIENCE_WHEN_STOPPED_S = 5  # SLURM's grace is 30 s


def check_login(members: Iterable[Config]) -> None:
    if all(member.wandb.name != "online" for member in members):
        return
    try:
        if client().login(prompt=False, verify=False):
            return
        problem = "there is none"
    except Exception as error:  # the client has no one type for a malformed key
        problem = f"W&B says: {cause(error).rstrip('.')}"
    raise UsageError(
        f"wandb=online needs an API key, and {problem}. Run `wandb login`, set WANDB_API_KEY, or use wandb=offline."
    )


class Mirror:
    """One W&B run for each member of a cohort."""

    def __init__(self, stop: StopRequest) -> None:
        self._stop, self._closing = stop, threading.Event()
        self._thread: threading.Thread | None = None
        self._answered, self._has_warned, self._has_given_up = 0.0, False, False

    def follow(self, members: Sequence[tuple[Config, Rows]]) -> None:
        """The lists of rows may go on growing until `close`."""
        if members and members[0][0].wandb.name != "off":
            self._thread = threading.Thread(target=self._mirror, args=(members,), daemon=True)
            self._thread.start()

    def _mirror(self, members: Sequence[tuple[Config, Rows]]) -> None:
        # The members that the limit on open files has no room for follow when training has ended.
        files = psutil.Process().rlimit(psutil.RLIMIT_NOFILE)[0] if psutil.LINUX else 256
        at_once = max(1, min(_MOST_OPEN, files // _FILES_A_RUN))
        for first in range(0, len(members), at_once):
            opened = (
                self._attempt(partial(MirroredRun, *member)) for member in members[first : first + at_once]
            )
            runs = list(filter(None, opened))
            while not self._closing.wait(_LOG_EVERY_S):
                runs = [run for run in runs if self._attempt(run.log_new_rows)]
            with ThreadPoolExecutor(16) as pool:  # finishing is mostly waiting
                list(pool.map(self._attempt, [run.finish for run in runs]))
        with suppress(Exception):
            client().teardown()  # the next job gets a helper process of its own, whatever became of this one

    def _attempt(self, call: Callable[[], Any]) -> Any:
        """One member's trouble is not the others'."""
        if self._has_given_up:
            return None
        try:
            result = call()
        except Exception as error:
            if not self._has_warned:
                _warn(f"failed ({cause(error)})")
            self._has_warned = True
            return None
        self._answered = time.monotonic()
        return result or True

    def close(self) -> None:
        self._closing.set()
        began = time.monotonic()
        while self._thread and self._thread.is_alive():
            self._thread.join(0.1)
            waited, silent = (time.monotonic() - since for since in (began, max(began, self._answered)))
            if silent > _PATIENCE_S or (self._stop.number and waited > _PATIENCE_WHEN_STOPPED_S):
                self._has_given_up = True
                _warn("did not answer")
                return


def _warn(problem: str) -> None:
    say(
        f"W&B {problem}. The run folders are not affected, and the same command mirrors what is missing.",
        error=True,
    )


def mirror_finished(job: Sequence[Config]) -> None:
    """Catch up on runs that finished while W&B was off or failing."""
    wanted = (member for member in job if member.wandb.name != "off" and is_done(member))
    if missing := [member for member in wanted if not own_file(member, "complete").exists()]:
        with claiming(missing) as claimed, closing(Mirror(StopRequest())) as mirror:
            mirror.follow([(member, read_rows(run_folder(member))) for member in claimed])
