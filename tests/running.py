"""Ways for tests to run ablate and to read what it wrote."""

import csv
import os
import shlex
import subprocess
import sys
from pathlib import Path

import torch

from ablate.launching.job import run_job
from ablate.storage.identity import run_folder
from ablate.sweeps.sweep import read_sweep

ROOT = Path(__file__).parent.parent
SHORT = "steps=400 learn_start=50 eval.every=200 eval.steps=40 eval.held_out=20 target.period=30 epsilon.steps=200"


def cohort_of(line=""):
    """The members of the one job that this command line gives."""
    (job,) = read_sweep(shlex.split(f"device=cpu {line}")).jobs
    return job


def train(out, line=""):
    """Train in this process. Returns the run folders."""
    members = cohort_of(f"{SHORT} out={out} {line}")
    error = run_job(members).error
    assert error is None, error
    return [run_folder(member) for member in members]


def command(line, cwd, module="ablate", **options):
    """Run `python -m module line` as a user would."""
    path = os.pathsep.join([str(ROOT), str(ROOT / "tests")])
    return subprocess.run(
        [sys.executable, "-m", module, *shlex.split(line)],
        cwd=cwd,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
        **options,
    )


def rows(folder, table="evals"):
    with (folder / f"{table}.csv").open() as file:
        return [{key: float(v) if v else None for key, v in row.items()} for row in csv.DictReader(file)]


def weights(folder):
    return torch.load(folder / "model.pt", weights_only=True)


def same_weights(first, second):
    a, b = weights(first), weights(second)
    return a.keys() == b.keys() and all(torch.equal(a[name], b[name]) for name in a)
