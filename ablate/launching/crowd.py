"""Jobs that share a GPU slow each other down. So each is timed among the others, and not alone."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from ablate.config import Config
from ablate.interrupts import catching_signals
from ablate.launching.job import JobResult
from ablate.launching.machine import allotted_cores
from ablate.launching.rehearsal import Rehearsal
from ablate.launching.resources import threads_for
from ablate.launching.workers import Arrangement, Pool
from ablate.progress import Progress
from ablate.sweeps.prepare import spec_of


@contextmanager
def among_the_others(arranged: Arrangement) -> Iterator[None]:
    """Keeps all workers but one busy, with jobs from all over the sweep."""
    if not arranged.cards or any(card.is_exclusive for card in arranged.cards):
        yield
        return
    others = min(arranged.workers, allotted_cores()) - 1
    jobs = [arranged.jobs[len(arranged.jobs) * place // others] for place in range(others)]
    with closing(Pool(arranged._replace(jobs=jobs), _rehearse)) as pool:
        while pool.start_next():
            pass
        while any(not pool.steps[number] for number, _ in pool.running.values()):
            pool.collect()
        yield


def _rehearse(job: Sequence[Config], shares: int) -> JobResult:
    rehearsal = Rehearsal(job, threads_for(job[0], spec_of(job[0]), allotted_cores() // shares))
    progress = Progress("", 1)
    progress.show(0)
    progress.show(1)  # it is up to speed
    with catching_signals() as stop:
        while not stop.number:
            rehearsal.seconds_a_step(1, 0.1)
    return JobResult(signal=stop.number)
