"""A study's stages: its search, the runs that it measures, and more seeds until its intervals are narrow.

Each follows from the results of those before, and nothing else is kept. So a study that was killed finds its place
by going through its finished stages again.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

from ablate.launching.job import unfinished
from ablate.launching.packing import step_seconds
from ablate.launching.stopping import first_batch, look, with_seeds
from ablate.progress import say
from ablate.storage.identity import run_folder
from ablate.storage.studies import write_study
from ablate.sweeps.study import Jobs, Study


class Stage(NamedTuple):
    jobs: Jobs
    entries: dict[str, Any]  # of the study's record
    news: str = ""  # what led to it

    @classmethod
    def only(cls, study: Study) -> Self:
        return cls(study.jobs, study.entries(study.jobs) if study.name else {})

    def record(self, study: Study) -> None:
        if study.name:
            write_study(study.source, self.entries, study.narrowed)


def stages(study: Study) -> Iterator[Stage]:
    """Ask for the next only when this one's runs have finished."""
    search, until, jobs = study.search, study.question.until, study.jobs
    if not study.has_stages:
        yield Stage.only(study)
        return
    extra, news = {}, []
    if search:
        yield Stage(jobs, study.entries([]) | {"search": search.entry(study.out, jobs, [])}, search.opening)
        winners = search.winners(study.question.options)
        extra = {"search": search.entry(study.out, jobs, winners)}
        jobs, news = search.measured(winners), [search.outcome(winners)]
    if not until:
        yield Stage(jobs, study.entries(jobs) | extra, *news)
        return
    jobs, stopped = first_batch(jobs), None
    while True:
        seeds = [min(map(len, jobs)), max(map(len, jobs))]
        progress = until.model_dump() | {"stopped": stopped, "seeds": seeds}
        yield (stage := Stage(jobs, study.entries(jobs) | extra | {"until": progress}, "\n".join(news)))
        if stopped:
            return
        jobs, stopped, *news = look(study, jobs, stage.entries)


def current_stage(study: Study) -> Stage:
    """The first with runs left, or else the last."""
    for stage in stages(study):
        if unfinished(stage.jobs):
            break
    return stage


def later_jobs(study: Study, now: Jobs) -> tuple[Jobs, Jobs]:
    """The least and the most that can follow the stage that trains `now`."""
    search, until = study.search, study.question.until
    least = most = now
    if search and now is study.jobs:
        least, most = (
            search.measured(
                [pick(cell.candidates, key=lambda c: c.steps * step_seconds(c)) for cell in search.cells]
            )
            for pick in (min, max)
        )
    if until:
        least, most = first_batch(least), [with_seeds(cell, until.max_seeds) for cell in first_batch(most)]
    planned = {run_folder(member) for job in now for member in job}

    def beyond(jobs: Jobs) -> Jobs:
        return [
            new for job in jobs if (new := [member for member in job if run_folder(member) not in planned])
        ]

    return beyond(least), beyond(most)


def begin(study: Study, stage: Stage, left: Jobs) -> None:
    stage.record(study)
    if stage.news:
        say(stage.news)
    runs, to_do = (sum(map(len, jobs)) for jobs in (stage.jobs, left))
    if len(stage.jobs) > 1 or study.has_stages:
        say(f"{runs} runs" + (f"; {runs - to_do} are finished." if to_do < runs else "."))
