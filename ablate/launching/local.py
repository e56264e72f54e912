"""hydra/launcher=local, and the inside of a SLURM job: fitting jobs to this machine and running them."""

from collections.abc import Callable, Sequence

from ablate.config import Config
from ablate.interrupts import catching_signals
from ablate.launching.gpus import Card, on_the_held_gpu, seats_for, survey, takes_a_card
from ablate.launching.job import JobResult, run_job, unfinished
from ablate.launching.machine import Allotment, allotment
from ablate.launching.packing import large_ones_apart, pack
from ablate.launching.processes import in_own_process
from ablate.launching.resources import memory_needed
from ablate.launching.workers import Arrangement, run_side_by_side
from ablate.learning.placement import wants_a_gpu
from ablate.sweeps.prepare import spec_of
from ablate.sweeps.study import Jobs


def run_here(jobs: Jobs, n_jobs: int = -1) -> list[JobResult]:
    arranged = arrange(jobs, n_jobs)
    if arranged.workers > 1 or arranged.cards:
        return run_side_by_side(arranged)
    results = []
    with catching_signals():
        for job in arranged.jobs:
            results.append(run_job(job, arranged.shares))
            if results[-1].signal:
                break
    return results


def arrange(
    jobs: Jobs, n_jobs: int, call: Callable = in_own_process, within: Allotment | None = None
) -> Arrangement:
    """The unfinished runs of `jobs`. With `n_jobs` at -1, as many at once as the cores and memory allow.

    `call` looks at the GPUs, which leaves a context on each. `within` stands in for this machine.
    """
    jobs = on_the_held_gpu(jobs)
    if sum(map(len, jobs)) == 1 or not (left := unfinished(jobs)):
        return Arrangement(unfinished(jobs))
    within = within or allotment()
    threads = max(1 if job[0].threads == "auto" else job[0].threads for job in jobs)
    places = n_jobs if n_jobs > 0 else max(1, within.cores // threads)

    cards: Sequence[Card] = ()

    def fit(wanted: Jobs, memory: float) -> tuple[list[list[Config]], int]:
        packed = pack(wanted, places, min(memory, places * within.memory_of_a_process), n_jobs > 0, cards)
        return packed, max(1, int(min(places, len(packed), memory / max(map(memory_needed, packed)))))

    packed, workers = fit(left, within.free_memory)
    if workers > 1:
        cards = call(survey) if any(wants_a_gpu(job[0], spec_of(job[0])) for job in left) else ()
        jobs, left = large_ones_apart(jobs, cards), large_ones_apart(left, cards)
        packed, workers = fit(left, within.free_memory)
    if on_gpu := [job for job in packed if takes_a_card(job, cards)]:
        seats = seats_for(on_gpu, cards, workers)
        workers = min(workers, seats + len(packed) - len(on_gpu))
        return Arrangement(packed, workers, workers, cards)
    # Threads may change the rounding of a user's network. So the shares depend only on the whole sweep and the
    # machine, and a rerun with one job left computes what the first attempt would have.
    shares = fit(jobs, within.memory)[1] if any(spec_of(job[0]).is_large for job in left) else workers
    return Arrangement(packed, min(workers, shares), shares)
