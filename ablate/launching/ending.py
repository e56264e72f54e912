"""What is said and done when jobs have ended."""

import shlex
from collections.abc import Sequence

from ablate.launching.job import JobResult, unfinished
from ablate.launching.reporting import write_report
from ablate.launching.stages import Stage
from ablate.progress import say
from ablate.storage.records import is_done
from ablate.storage.tracking import mirror_finished
from ablate.sweeps.study import Jobs, Study
from ablate.training import saves


def status_after(jobs: Jobs, results: Sequence[JobResult]) -> int:
    if stopped := next((result for result in results if result.signal), None):
        say("Stopped. Run the same command to go on from here.", error=True)
        return stopped.exit_status
    for job in jobs:
        for member in filter(is_done, job):
            saves.tidy(member)  # in case a process died as the run finished
        mirror_finished(job)
    if (failures := sum(result.error is not None for result in results)) and len(results) > 1:
        say(f"{failures} of {len(results)} jobs failed. The same command tries them again.", error=True)
    return int(failures > 0)


def conclude(study: Study, stage: Stage) -> int:
    if left := sum(map(len, unfinished(stage.jobs))):
        out = shlex.quote(str(study.out))
        say(f"{left} of the runs are left to other processes: python -m ablate.status {out}")
        return 0
    stage.record(study)
    if study.question.until:
        say(stage.news)  # why it stopped
    if study.report:
        return write_report(study)
    if sum(map(len, stage.jobs)) > 1:
        say(f"For the tables: python -m analysis {shlex.quote(str(study.source))}")
    return 0
