"""`until.width`: more seeds for the cells of each primary comparison whose interval is still too wide.

It looks at widths alone, never at effects or p-values, which would make false findings (Chow and Robbins 1965).
"""

import csv
import json
import math
import subprocess
from collections import defaultdict
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from ablate.config import Config
from ablate.errors import UsageError
from ablate.launching.reporting import analysis_command
from ablate.storage.identity import run_folder, settings_hash
from ablate.storage.records import FORMAT
from ablate.sweeps.question import FIRST_BATCH, Until
from ablate.sweeps.study import Jobs, Study


class Look(NamedTuple):
    jobs: list[list[Config]]
    stopped: str | None  # "width" or "max_seeds"
    news: str


def first_batch(jobs: Jobs) -> list[list[Config]]:
    """From here on a job is the seeds of one cell at one learning rate."""
    cells = defaultdict(list)
    for member in (member for job in jobs for member in job):
        cells[run_folder(member).parent].append(member)
    return [with_seeds(cell, FIRST_BATCH) for cell in cells.values()]


def with_seeds(cell: list[Config], wanted: int) -> list[Config]:
    """Cells that begin alike go on alike, so that their runs stay paired."""
    new = islice(count(max(member.seed for member in cell) + 1), max(0, wanted - len(cell)))
    return [*cell, *(cell[0].model_copy(update={"seed": seed}) for seed in new)]


def next_count(seeds: int, width: float, until: Until) -> int:
    """At most twice as many, since a width from a few seeds is itself rough."""
    return min(until.max_seeds, 2 * seeds, max(seeds + 2, math.ceil(seeds * (width / until.width) ** 2)))


def look(study: Study, jobs: Jobs, entries: dict[str, Any]) -> Look:
    until = study.question.until
    assert until
    counts, places = list(map(len, jobs)), defaultdict(list)
    for place, job in enumerate(jobs):
        places[settings_hash(job[0])].append(place)
    wanted, widths = list(counts), _primary_widths(study, entries)
    for width, ids in widths:
        cells = [place for each in ids for place in places[each]]
        for place in cells if width > until.width else ():
            wanted[place] = max(wanted[place], next_count(min(counts[cell] for cell in cells), width, until))
    widest, grown = (
        max(width for width, _ in widths),
        [n for n, old in zip(wanted, counts, strict=True) if n > old],
    )
    news = f"The widest primary interval is {widest:.3g} wide, against until.width={until.width:g}"
    if grown:
        news += f": up to {max(grown)} seeds for {len(grown)} of {len(jobs)} cells."
        return Look([with_seeds(job, n) for job, n in zip(jobs, wanted, strict=True)], None, news)
    if widest <= until.width:
        return Look(list(jobs), "width", f"{news}. That is narrow enough.")
    return Look(
        list(jobs), "max_seeds", f"{news}. Stopped at until.max_seeds={until.max_seeds}; raise it to go on."
    )


def _primary_widths(study: Study, entries: dict[str, Any]) -> list[tuple[float, list[str]]]:
    """Each with the ids of the runs behind it. The study's own record may be at a later stage."""
    runs = [str(study.out.absolute() / run) for run in entries["runs"]]
    record = {"format": FORMAT, "superseded": [], **entries, "runs": runs}
    record["options"] = entries["options"] | {"partial": False}
    record.pop("search", None)
    with TemporaryDirectory() as name:
        (path := Path(name, study.source.name)).write_text(json.dumps(record))
        command = analysis_command(path, Path(name, "report"), "--no-figures")
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise UsageError(
                f"until.width needs the study's intervals. {done.stderr.strip().removeprefix('error: ')}"
            )
        with Path(name, "report", "effects.csv").open(encoding="utf-8-sig", newline="") as file:
            rows = [row for row in csv.DictReader(file) if row["primary"] == "true" and row["ci_low"]]
    if not rows:
        raise UsageError(
            "until.width has no primary comparison with an interval to narrow. "
            f"See why with python -m analysis {study.source}, or name one with compare=."
        )
    return [(float(row["ci_high"]) - float(row["ci_low"]), row["ids"].split()) for row in rows]
