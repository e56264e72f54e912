"""python -m ablate.plan: a sweep's runs, and the time, memory and disk that the unfinished ones will take."""

import heapq
import shutil
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ablate.commands import Parser, run_command

if TYPE_CHECKING:
    from ablate.sweeps.sweep import Sweep


class Cost(NamedTuple):
    seconds: float
    memory: float
    saves: float  # on disk while it runs
    results: float  # on disk afterwards


class Plan(NamedTuple):
    costs: dict[int, Cost]  # of the unfinished jobs, by number
    at_once: int
    threads: int
    start_up_s: float

    @property
    def work_s(self) -> float:
        return sum(cost.seconds for cost in self.costs.values())

    @property
    def elapsed_s(self) -> float:
        """Each job goes to the first worker that is free."""
        free_at = [self.start_up_s] * self.at_once
        for cost in self.costs.values():
            heapq.heapreplace(free_at, free_at[0] + cost.seconds)
        return max(free_at)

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


def make_plan(sweep: "Sweep") -> Plan:
    from tqdm import tqdm

    from ablate.launching.launch import unfinished_jobs, workers_and_shares
    from ablate.launching.launchers import launcher_kind
    from ablate.launching.resources import disk_needed, memory_needed, threads_for
    from ablate.launching.timing import seconds_needed
    from ablate.sweeps.prepare import spec_of
    from ablate.training.checkpoint import saved_step

    jobs, launcher, start_up_s = unfinished_jobs(sweep), sweep.hydra.hydra.launcher, time.process_time()
    if launcher_kind(sweep) == "Slurm":
        at_once, shares = min(len(jobs), launcher.array_parallelism), 1
    else:
        at_once, shares = workers_and_shares(sweep, list(jobs.values()))
    costs, most_threads = {}, 1
    for number, job in tqdm(jobs.items(), "Timing", unit="job", leave=False, disable=None):
        threads = threads_for(job[0], spec_of(job[0]), shares)
        if launcher_kind(sweep) == "Slurm" and job[0].threads == "auto":
            threads = min(threads, launcher.cpus_per_task or 1)
        most_threads, (saves, results) = max(most_threads, threads), disk_needed(job[0])
        seconds = seconds_needed(job, threads, min(map(saved_step, job)))
        costs[number] = Cost(seconds, memory_needed(job), len(job) * saves, len(job) * results)
    return Plan(costs, at_once, most_threads, start_up_s)


def describe(sweep: "Sweep", plan: Plan) -> str:
    from ablate.launching.launchers import launcher_kind
    from ablate.launching.resources import available_memory, size_text
    from ablate.learning.device import choose_device
    from ablate.progress import columns, duration
    from ablate.storage.identity import cell_label
    from ablate.storage.records import is_done
    from ablate.sweeps.prepare import spec_of

    rows, runs, left = [("job", "runs", "lr", "seeds", "to do", "time", "memory")], 0, 0
    for number, job in enumerate(sweep.jobs):
        rates, seeds = (dict.fromkeys(f"{getattr(m, key)}" for m in job) for key in ("lr", "seed"))
        cost, to_do = plan.costs.get(number), sum(not is_done(member) for member in job)
        figures = (duration(cost.seconds), size_text(cost.memory)) if cost else ("finished", "")
        rows.append((str(number), cell_label(job[0]), ",".join(rates), ",".join(seeds), str(to_do), *figures))
        runs, left = runs + len(job), left + to_do
    lines = [
        columns(rows),
        "",
        f"{left} of {runs} runs are left, in {len(plan.costs)} of {len(rows) - 1} jobs.",
    ]
    if not left:
        return "\n".join(lines)

    config, largest = sweep.jobs[0][0], max(cost.memory for cost in plan.costs.values())
    if launcher_kind(sweep) == "Slurm":
        asked = sweep.hydra.hydra.launcher.mem_gb
        limit = f"mem_gb={asked} gives a job {size_text(asked << 30)}" if asked else "mem_gb is not set"
    else:
        limit = f"{size_text(available_memory())} is available"
    out = Path(config.out).expanduser().absolute()
    free = shutil.disk_usage(next(folder for folder in (out, *out.parents) if folder.exists())).free
    totals = [
        (
            "time",
            f"{duration(plan.elapsed_s)} with {plan.at_once} at once; {duration(plan.work_s)} of jobs in all",
        ),
        ("memory", f"{size_text(plan.memory)} at once, {size_text(largest)} for the largest job; {limit}"),
        (
            "disk",
            f"{size_text(plan.disk)} at most, {size_text(plan.results)} at the end; {size_text(free)} is free",
        ),
    ]
    timed_on = f"device={choose_device(config, spec_of(config))} threads={plan.threads}"
    return "\n".join([*lines, columns(totals), f"Timed on this machine, with {timed_on}."])


def main() -> int:
    parser = Parser(
        "python -m ablate.plan", "List a sweep's runs, and estimate what those left will cost here."
    )
    parser.add_overrides()
    arguments = parser.parse_intermixed_args()

    from ablate.sweeps.sweep import read_sweep

    sweep = read_sweep(arguments.overrides, arguments.config_dir)
    print(describe(sweep, make_plan(sweep)))
    return 0


if __name__ == "__main__":
    run_command(main)
