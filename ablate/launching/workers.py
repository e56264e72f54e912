"""Jobs side by side, each in a process of its own, which the system may kill without harm to the rest."""

import signal
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np

from ablate.config import Config
from ablate.interrupts import catching_signals
from ablate.launching.gpus import Card, Seat, free_seat, takes_a_card
from ablate.launching.job import JobResult, run_job
from ablate.launching.packing import share_of_a_step_s
from ablate.launching.processes import Child, wait_for_any
from ablate.progress import Progress, say
from ablate.storage.identity import cell_label, run_folder
from ablate.storage.records import mark_failed, read_run
from ablate.training.training_on import first_steps

_LOOK_EVERY_S = 0.2


class Arrangement(NamedTuple):
    jobs: list[list[Config]]
    workers: int = 1  # jobs at once
    shares: int = 1  # a job gets one of this many parts of the cores
    cards: Sequence[Card] = ()  # if a job will use one


def run_side_by_side(arranged: Arrangement) -> list[JobResult]:
    pool = Pool(arranged)
    total, warm_up = _steps_to_go(arranged)
    step_costs = np.array([share_of_a_step_s(job) for job in arranged.jobs])
    label = f"{sum(map(len, arranged.jobs))} runs"
    with (
        catching_signals() as stop,
        closing(pool),
        closing(Progress(label, int(total.sum()), warm_up=warm_up)) as progress,
    ):
        while pool.pending or pool.running:
            while not stop.number and pool.start_next():
                pass
            if stop.number:
                # Ctrl-C has reached them already, and a second would not wait for their saves.
                pool.stop(signal.SIGTERM if stop.number == signal.SIGINT else stop.number)
            pool.collect()
            if (steps := np.minimum(pool.steps, total)).any():
                settled = np.where(pool.has_ended, total, steps)  # a job that diverges ends early
                progress.show(int(steps.sum()), done=settled @ step_costs / (total @ step_costs))
    return [JobResult(signal=stop.number), *pool.results] if stop.number else pool.results


def _steps_to_go(arranged: Arrangement) -> tuple[np.ndarray, int]:
    """Those of each job, and those of the warm-ups that the sweep begins with."""
    starts = iter(first_steps([member for job in arranged.jobs for member in job]))
    total, warm_up = np.zeros(len(arranged.jobs), np.int64), 0
    for number, job in enumerate(arranged.jobs):
        for member, start in zip(job, starts, strict=False):
            total[number] += member.steps - start
            if number < arranged.workers:
                warm_up += max(0, member.warm_up_steps - start)
    return total, warm_up


class Pool:
    def __init__(
        self, arranged: Arrangement, task: Callable[[list[Config], int], JobResult] = run_job
    ) -> None:
        self._arranged, self._task, self._is_stopped = arranged, task, False
        self.pending = deque(enumerate(arranged.jobs))
        self.running: dict[Child, tuple[int, Seat | None]] = {}
        self.steps = np.zeros(len(arranged.jobs), np.int64)  # that each job has made
        self.has_ended = np.zeros(len(arranged.jobs), bool)
        self.results: list[JobResult] = []

    def start_next(self) -> bool:
        if not self.pending or len(self.running) >= self._arranged.workers:
            return False
        (number, job), seat, environment = self.pending[0], None, {}
        if takes_a_card(job, self._arranged.cards):
            taken = [seat for _, seat in self.running.values() if seat]
            if not (seat := free_seat(job, self._arranged.cards, taken)):
                return False
            if ":" not in job[0].device:
                environment["CUDA_VISIBLE_DEVICES"] = seat.card.name
        self.running[Child(partial(self._task, job, self._arranged.shares), environment)] = number, seat
        self.pending.popleft()
        return True

    def collect(self) -> None:
        wait_for_any(list(self.running), _LOOK_EVERY_S)
        ended = [child for child in self.running if child.has_ended()]
        for child, (number, _) in self.running.items():
            self.steps[number] = child.steps
        for child in ended:
            number, _ = self.running.pop(child)
            job, self.has_ended[number] = self._arranged.jobs[number], True
            self.results.append(child.result or _died(job, child.process.pid, child.process.exitcode))

    def stop(self, number: int) -> None:
        self.pending.clear()
        for child in () if self._is_stopped else self.running:
            child.send_signal(number)
        self._is_stopped = True

    def close(self) -> None:
        for child in self.running:
            child.process.kill()
            child.process.join()


def _died(members: list[Config], pid: int, exit_code: int) -> JobResult:
    if exit_code >= 0:
        error = f"Its process exited with status {exit_code}."
    elif (name := signal.Signals(-exit_code).name) == "SIGKILL":
        error = "Its process was killed. If memory ran out, lower hydra.launcher.n_jobs or replay.capacity."
    else:
        error = f"Its process was ended by {name}."
    say(f"{cell_label(members[0])} failed. {error}", error=True)
    for member in members:
        if (run := read_run(run_folder(member))) and (run["status"], run["pid"]) == ("running", pid):
            mark_failed(member, error)
    return JobResult(error=error)
