"""hydra/launcher=local: jobs side by side on this machine.

When one of joblib's workers dies, joblib kills all the others. So a worker only watches: each job runs in a
process of its own, which the system may kill for its memory without harm to the rest.
"""

import importlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection, wait
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ablate.config import Config
from ablate.errors import UsageError
from ablate.launching.job import JobResult, run_job
from ablate.launching.launchers import through_hydra
from ablate.progress import Progress, say
from ablate.storage.identity import cell_label, run_folder
from ablate.storage.records import read_run, write_run
from ablate.sweeps.sweep import Sweep
from ablate.training.checkpoint import saved_step
from ablate.training.interrupts import SIGNALS, StopRequest, catching_signals

_LOOK_EVERY_S = 0.2
_GO_ON = "go-on"  # jobs stop once this file is gone


def run_side_by_side(
    sweep: Sweep, jobs: Sequence[list[Config]], workers: int, shares: int
) -> list[JobResult]:
    """`workers` jobs at a time, each with one of `shares` parts of the cores."""
    sweep.hydra.hydra.launcher.n_jobs = workers
    with TemporaryDirectory() as name, catching_signals() as stop:
        folder = Path(name)
        (folder / _GO_ON).touch()
        try:
            with _following(jobs, folder, stop):
                results = through_hydra(sweep, jobs, partial(_watch_job, shares, folder, os.getpid()), folder)
        except (BrokenExecutor, KeyboardInterrupt):
            if not stop.number:
                raise UsageError(
                    "A worker was killed. Run the same command to go on from the last saves."
                ) from None
            results = []
    return [JobResult(signal=stop.number), *results] if stop.number else results


@contextmanager
def _following(jobs: Sequence[list[Config]], folder: Path, stop: StopRequest) -> Iterator[None]:
    """Show one bar for all the jobs, and pass a stop on to them."""
    total = sum(member.steps - saved_step(member) for job in jobs for member in job)
    finished, counts = threading.Event(), {}

    def follow() -> None:
        with closing(Progress(f"{sum(map(len, jobs))} runs", total)) as progress:
            while not finished.wait(_LOOK_EVERY_S):
                if stop.number:
                    (folder / _GO_ON).unlink(missing_ok=True)
                for board in folder.glob("board-*"):
                    with suppress(ValueError):  # caught between truncating and writing
                        counts[board] = int(board.read_text())
                if counts:
                    progress.show(min(total, sum(counts.values())))

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield
    finally:
        finished.set()
        follower.join()


def _watch_job(shares: int, folder: Path, launcher_pid: int, members: list[Config]) -> JobResult:
    result = _run_in_own_process(shares, folder, launcher_pid, members)
    if os.getppid() != launcher_pid:
        os._exit(1)  # the launcher was killed, and joblib would leave this worker idle for minutes
    return result


def _run_in_own_process(shares: int, folder: Path, launcher_pid: int, members: list[Config]) -> JobResult:
    def is_called_off() -> bool:
        return os.getppid() != launcher_pid or not (folder / _GO_ON).exists()

    for number in SIGNALS:
        signal.signal(number, signal.SIG_IGN)  # between jobs too, a worker must outlive the others' saves
    with catching_signals() as stop:
        if is_called_off():
            return JobResult(signal=signal.SIGTERM)
        importlib.import_module("ablate.training.runner")  # once for all of this worker's jobs
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        receiver, sender = context.Pipe(duplex=False)
        process = context.Process(target=_run_and_send, args=(members, shares, folder, sender))
        process.start()
        while not wait([process.sentinel, receiver], _LOOK_EVERY_S):
            if stop.number or is_called_off():
                process.terminate()
        result = receiver.recv() if receiver.poll() else None
        process.join()
        return result or _died(members, process.pid, process.exitcode)


def _run_and_send(members: list[Config], shares: int, folder: Path, sender: Connection) -> None:
    try:
        sender.send(run_job(members, shares, folder / f"board-{os.getpid()}"))
    except KeyboardInterrupt:
        sender.send(JobResult(signal=signal.SIGINT))


def _died(members: list[Config], pid: int, exit_code: int) -> JobResult:
    if exit_code >= 0:
        error = f"Its process exited with status {exit_code}."
    elif (name := signal.Signals(-exit_code).name) == "SIGKILL":
        error = "Its process was killed. If memory ran out, lower hydra.launcher.n_jobs or replay.capacity."
    else:
        error = f"Its process was ended by {name}."
    say(f"{cell_label(members[0])} failed. {error}", error=True)
    for folder in map(run_folder, members):
        if (run := read_run(folder)) and (run["status"], run["pid"]) == ("running", pid):
            write_run(folder, run | {"status": "failed", "error": error})
    return JobResult(error=error)
