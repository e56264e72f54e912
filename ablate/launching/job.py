"""One job of a sweep: claim its runs, train those that need it, and say how it went."""

import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ablate.config import Config
from ablate.errors import cause, is_mendable
from ablate.launching.resources import threads_for
from ablate.progress import say
from ablate.storage.claims import claiming
from ablate.storage.identity import cell_label, run_folder
from ablate.storage.records import DONE, is_done, read_run
from ablate.sweeps.prepare import prepare, spec_of
from ablate.training.interrupts import Stopped, catching_signals


@dataclass(frozen=True)
class JobResult:
    error: str | None = None
    signal: int | None = None  # the one that stopped it
    elsewhere: int = 0  # runs that another process is training

    @property
    def exit_status(self) -> int:
        return 128 + self.signal if self.signal else int(self.error is not None)


def run_job(members: Sequence[Config], shares: int = 1, board: Path | None = None) -> JobResult:
    """With one of `shares` parts of the cores. A failure is shown and returned, so that other jobs go on."""
    label = cell_label(members[0])
    try:
        with catching_signals() as stop:
            members = prepare(members)  # a user's class may have changed while the job was queued
            unfinished = [member for member in members if not is_done(member)]
            with claiming(unfinished) as claimed:
                if pending := [member for member in claimed if not is_done(member)]:
                    from ablate.training.runner import train_runs  # torch takes a second to import

                    train_runs(pending, threads_for(members[0], spec_of(members[0]), shares), stop, board)
    except Stopped as stopped:
        say(f"{label}: saved and stopped.", error=True)
        return JobResult(signal=stopped.number)
    except Exception as error:
        if not is_mendable(error):
            say(traceback.format_exc().rstrip(), error=True)
        say(f"{label} failed. {cause(error)}", error=True)
        return JobResult(error=cause(error))
    say(_summary(label, members, trained=len(pending)))
    return JobResult(signal=stop.number, elsewhere=len(unfinished) - len(claimed))


def _summary(label: str, members: Sequence[Config], trained: int) -> str:
    lines = []
    for rate in dict.fromkeys(member.lr for member in members):
        same_rate = [member for member in members if member.lr == rate]
        runs = [read_run(run_folder(member)) or {} for member in same_rate]
        scores = ", ".join(map(_outcome, runs))
        folder = run_folder(same_rate[0]) if len(runs) == 1 else run_folder(same_rate[0]).parent
        earlier = " (finished earlier)" if not trained and all(r.get("status") in DONE for r in runs) else ""
        lines.append(f"{label} lr={rate:g}: last score {scores}{earlier}\n  {folder}")
    return "\n".join(lines)


def _outcome(run: dict) -> str:
    if run.get("status") == "diverged":
        return f"none (diverged by step {run['diverged_at']:,})"
    return f"{run['score']:.4g}" if run.get("status") == "finished" else "pending (another process has it)"
