"""What jobs will cost in time, memory and disk, as their launcher would run them."""

import heapq
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tqdm import tqdm

from ablate.config import Config
from ablate.launching.crowd import among_the_others
from ablate.launching.gpus import on_the_held_gpu
from ablate.launching.job import unfinished
from ablate.launching.local import arrange
from ablate.launching.machine import Allotment, allotment, allotted_cores
from ablate.launching.resources import disk_needed, memory_needed, threads_for
from ablate.launching.slurm.requests import memory_of
from ablate.launching.slurm.submission import slurm_jobs
from ablate.launching.timing import seconds_needed
from ablate.launching.workers import Arrangement
from ablate.sweeps.launcher import Launcher
from ablate.sweeps.prepare import spec_of
from ablate.sweeps.study import Jobs
from ablate.training.training_on import first_steps


class Cost(NamedTuple):
    seconds: float
    memory: float
    saves: float  # on disk while it runs
    results: float  # on disk afterwards


class Plan(NamedTuple):
    costs: dict[int, Cost]  # by place in `jobs`
    at_once: int
    threads: int
    start_up_s: float
    jobs: Jobs = ()  # the unfinished runs, as they will train together

    @property
    def work_s(self) -> float:
        return sum(cost.seconds for cost in self.costs.values())

    @property
    def elapsed_s(self) -> float:
        """Each job goes to the first worker that is free."""
        free_at = [self.start_up_s] * self.at_once
        for cost in self.costs.values():
            heapq.heapreplace(free_at, free_at[0] + cost.seconds)
        return max(free_at, default=0)

    @property
    def memory(self) -> float:
        return self._largest_together(cost.memory for cost in self.costs.values())

    @property
    def results(self) -> float:
        return sum(cost.results for cost in self.costs.values())

    @property
    def disk(self) -> float:
        return self.results + self._largest_together(cost.saves for cost in self.costs.values())

    def _largest_together(self, sizes: Iterable[float]) -> float:
        return sum(heapq.nlargest(self.at_once, sizes))


def plan_jobs(jobs: Jobs, launcher: Launcher) -> Plan:
    start_up_s = time.process_time()
    if launcher.kind != "slurm":
        with among_the_others(arranged := _arrange(jobs, launcher.n_jobs)):
            return _on_one_machine(arranged, allotment())._replace(start_up_s=start_up_s)
    left, keys = unfinished(slurm_jobs(on_the_held_gpu(jobs), launcher)), launcher.keys
    asked_for = Allotment(keys["cpus_per_task"] or 1, memory_of(keys), memory_of(keys))
    arrangements = [_arrange([job], keys.get("n_jobs", -1), asked_for) for job in left]
    with among_the_others(arrangements[0] if left else Arrangement([])):
        insides = [_on_one_machine(arranged, asked_for) for arranged in _shown(arrangements)]
    costs = (Cost(each.elapsed_s, each.memory, each.disk - each.results, each.results) for each in insides)
    at_once = min(len(left), keys["array_parallelism"])
    return Plan(
        dict(enumerate(costs)), at_once, max((p.threads for p in insides), default=1), start_up_s, left
    )


def _arrange(jobs: Jobs, n_jobs: int, within: Allotment | None = None) -> Arrangement:
    return arrange(jobs, n_jobs, lambda survey: survey(), within)


def _on_one_machine(arranged: Arrangement, within: Allotment) -> Plan:
    # They are timed here, so with no more threads than this machine has.
    cores = min(allotted_cores(), within.cores // arranged.shares)
    threads = [threads_for(job[0], spec_of(job[0]), cores) for job in arranged.jobs]
    costs = map(_cost, _shown(arranged.jobs), threads, strict=True)
    return Plan(dict(enumerate(costs)), arranged.workers, max(threads, default=1), 0, arranged.jobs)


def _shown[Job](jobs: Sequence[Job]) -> Iterable[Job]:
    return tqdm(jobs, "Timing", unit="job", leave=False, disable=None)


def _cost(job: Sequence[Config], threads: int) -> Cost:
    saves, results = disk_needed(job[0])
    seconds = seconds_needed(job, threads, min(first_steps(job)))
    return Cost(seconds, memory_needed(job), len(job) * saves, len(job) * results)
