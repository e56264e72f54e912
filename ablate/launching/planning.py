"""What `python -m ablate.plan` prints."""

import math
import shutil
from collections.abc import Iterable

from ablate.launching.costs import Plan, plan_jobs
from ablate.launching.packing import pack
from ablate.launching.preflight import memory_here
from ablate.launching.resources import size_text
from ablate.launching.slurm.requests import memory_of
from ablate.launching.stages import current_stage, later_jobs
from ablate.learning.device import choose_device
from ablate.progress import columns, duration, ranges
from ablate.storage.identity import cell_label, run_folder
from ablate.sweeps.prepare import spec_of
from ablate.sweeps.study import Jobs
from ablate.sweeps.sweep import Sweep


def describe(sweep: Sweep) -> str:
    stage = current_stage(sweep.study)
    plan = plan_jobs(stage.jobs, sweep.launcher)
    left, runs = (sum(map(len, jobs)) for jobs in (plan.jobs, stage.jobs))
    lines = [stage.news, ""] if stage.news else []
    lines += [_listing(stage.jobs, plan), "", f"{left} of {runs} runs are left, in {len(plan.jobs)} jobs."]
    if left:
        lines += [_totals(sweep, plan), *_later(sweep, stage.jobs, plan), _timed_on(plan)]
    return "\n".join(lines)


def _listing(jobs: Jobs, plan: Plan) -> str:
    """A row for each cohort, with the numbers of the jobs that were written."""
    numbers = {run_folder(member): number for number, job in enumerate(jobs) for member in job}
    left = {run_folder(member) for job in plan.jobs for member in job}
    finished = [done for job in jobs if (done := [m for m in job if run_folder(m) not in left])]
    rows = []
    for place, job in enumerate([*plan.jobs, *pack(finished)]):
        own, cost = sorted({numbers[run_folder(member)] for member in job}), plan.costs.get(place)
        rates, seeds = (list(dict.fromkeys(getattr(member, key) for member in job)) for key in ("lr", "seed"))
        figures = (
            (str(len(job)), duration(cost.seconds), size_text(cost.memory)) if cost else ("0", "finished", "")
        )
        rows.append(
            (own[0], (ranges(own), cell_label(job[0]), ",".join(map(str, rates)), ranges(seeds), *figures))
        )
    header = ("job", "runs", "lr", "seeds", "to do", "time", "memory")
    return columns([header, *(row for _, row in sorted(rows, key=lambda entry: entry[0]))])


def _totals(sweep: Sweep, plan: Plan) -> str:
    if sweep.launcher.kind != "slurm":
        limit = f"{size_text(memory_here())} is available"
    else:
        asked = memory_of(sweep.launcher.keys)
        limit = f"a job asks for {size_text(asked)}" if asked < math.inf else "mem_gb is not set"
    out, largest = sweep.study.out.absolute(), max(cost.memory for cost in plan.costs.values())
    free = shutil.disk_usage(next(folder for folder in (out, *out.parents) if folder.exists())).free
    totals = {
        "time": f"{duration(plan.elapsed_s)} with {plan.at_once} at once; {duration(plan.work_s)} of jobs in all",
        "memory": f"{size_text(plan.memory)} at once, {size_text(largest)} for the largest job; {limit}",
        "disk": f"{size_text(plan.disk)} at most, {size_text(plan.results)} at the end; {size_text(free)} is free",
    }
    return columns(list(totals.items()))


def _later(sweep: Sweep, jobs: Jobs, plan: Plan) -> list[str]:
    """The stages to come depend on results, so they get a range."""
    if not sweep.study.has_stages:
        return []
    plans = [plan_jobs(each, sweep.launcher) for each in later_jobs(sweep.study, jobs)]
    if not plans[-1].jobs:
        return []
    runs = _span(str(sum(map(len, each.jobs))) for each in plans)
    work = _span(duration(plan.work_s + each.work_s) for each in plans)
    disk = _span(size_text(plan.results + each.results) for each in plans)
    return [f"Later stages add {runs} runs. With them it is {work} of jobs, and {disk} at the end."]


def _span(ends: Iterable[str]) -> str:
    return " to ".join(dict.fromkeys(ends))


def _timed_on(plan: Plan) -> str:
    devices = {str(choose_device(job[0], spec_of(job[0]))) for job in plan.jobs}
    return f"Timed on this machine, with device={','.join(sorted(devices))} threads={plan.threads}."
