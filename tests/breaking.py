"""Ways for tests to break a run off, and to compare what it left."""

import itertools
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

from running import ROOT, SHORT, cohort_of, rows, weights

import analysis
from ablate.launching.job import run_job
from ablate.storage.identity import run_folder
from ablate.training.supervisor import Supervisor

# A study on troubled_games.py. `troubled` copies that file to the working folder, as a user's own would be.
TROUBLED = (
    "env=gym game=troubled_games:Held-v0 device=cpu steps=1500 learn_start=50 update_every=4 q.hidden=[8] "
    "eval.every=500 eval.steps=50 eval.held_out=10"
)


def members_in(out, line=""):
    return cohort_of(f"{SHORT} out={out} {line}")


def stop_when(members, is_time, number=signal.SIGTERM):
    """Train in this process, and send it a signal at the first safe point where `is_time(cohort, count)`."""
    pause, counter = Supervisor.pause, itertools.count()

    def pause_or_signal(supervisor):
        if is_time(supervisor._cohort, next(counter)):
            signal.raise_signal(number)
        pause(supervisor)

    with patch.object(Supervisor, "pause", pause_or_signal):
        return run_job(members)


def stop_at(members, step, number=signal.SIGTERM):
    assert stop_when(members, lambda cohort, _: cohort.step >= step, number).signal == number


def record(folder):
    return json.loads((folder / "run.json").read_text())


def records(out):
    return [record(path.parent) for path in sorted(Path(out).rglob("run.json"))]


def outcome(member):
    """All that a run must repeat bit for bit."""
    folder = run_folder(member)
    return (
        {name: tensor.numpy().tobytes() for name, tensor in weights(folder).items()},
        (folder / "evals.csv").read_text(),
        [row | {"steps_per_s": None} for row in rows(folder, "train")],
    )


def evaluations(out):
    return {str(path.relative_to(out)): path.read_text() for path in Path(out).rglob("evals.csv")}


def cells_of(source):
    return analysis.load(source).cells.to_csv()


def troubled(folder):
    shutil.copy(ROOT / "tests" / "troubled_games.py", folder)
    return folder


@contextmanager
def started(line, cwd, module="ablate"):
    """`python -m module line` in the background, in a process group of its own as under a shell."""
    log = cwd / "output.log"
    with log.open("w") as file:
        process = subprocess.Popen(
            [sys.executable, "-m", module, *shlex.split(line)],
            cwd=cwd,
            env=os.environ | {"PYTHONPATH": str(ROOT)},
            stdout=file,
            stderr=file,
            start_new_session=True,
        )
    process.output = log.read_text
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
