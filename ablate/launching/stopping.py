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
from ablate.storage.identity import all_settings, as_typed, run_folder
from ablate.storage.records import FORMAT
from ablate.sweeps.mentions import is_kept, is_same_level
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
    counts, comparisons = list(map(len, jobs)), _primary_comparisons(study, entries)
    wanted, factors = list(counts), {key for _, sides in comparisons for side in sides for key in side}
    kept = [place for place, job in enumerate(jobs) if is_kept(job[0], study.question.options)]
    levels = {place: _levels(jobs[place][0], factors) for place in kept}
    for width, sides in comparisons:
        cells = [place for place, own in levels.items() if any(_is_in(own, side) for side in sides)] or list(
            levels
        )
        for place in cells if width > until.width else ():
            wanted[place] = max(wanted[place], next_count(min(counts[cell] for cell in cells), width, until))
    widest, grown = (
        max(width for width, _ in comparisons),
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


def _levels(config: Config, factors: set[str]) -> dict[str, Any]:
    settings = all_settings(config)
    return {key: as_typed(settings[key]) for key in factors & settings.keys() - {*config.unused}}


def _is_in(levels: dict[str, str], side: dict[str, str]) -> bool:
    """A run serves every level of a key that it does not use."""
    return all(is_same_level(key, level, side.get(key, "null")) for key, level in levels.items())


def _primary_comparisons(study: Study, entries: dict[str, Any]) -> list[tuple[float, list[dict[str, str]]]]:
    """The width and the cells of each. The study's own record may be at a later stage."""
    runs = [str(study.out.absolute() / run) for run in entries["runs"]]
    record = {"format": FORMAT, "superseded": [], **entries, "runs": runs}
    record["options"] = entries["options"] | {"partial": False}
    if "search" in entries:
        record["search"] = entries["search"] | {"runs": []}  # it still says that the cells' settings are fair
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
    return [(float(row["ci_high"]) - float(row["ci_low"]), json.loads(row["cells"])) for row in rows]
