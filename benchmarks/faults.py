"""Kill runs with SIGKILL at random moments, run them again, and compare with the unbroken run, bit for bit.

    python benchmarks/faults.py [--kills 100] [--seed 0]

A case with after=N trains on from a finished run of N steps.
The seed fixes the delays. Where in the work they fall still depends on the machine.
"""

import argparse
import csv
import io
import itertools
import multiprocessing
import random
import shlex
import sys
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from ablate.config import Config
from ablate.launching.launch import launch
from ablate.storage.identity import run_folder
from ablate.storage.records import read_run
from ablate.sweeps.sweep import Sweep, read_sweep

# Saves come so often that many kills fall inside one, and every replay wraps round.
COMMON = (
    "device=cpu threads=1 hydra.launcher.n_jobs=1 checkpoint.every_s=0.02 eval.held_out=20 target.period=50 "
    "learn_start=50"
)
GAMES = {
    "catch": "steps=2000 replay.capacity=300 epsilon.steps=500 eval.every=500 eval.steps=900",
    "cartpole": "env=gym steps=1500 replay.capacity=300 epsilon.steps=500 eval.every=500 eval.steps=200",
    "minatar": "env=minatar steps=500 replay.capacity=200 epsilon.steps=200 eval.every=250 "
    "eval.steps=400 q.hidden=[16]",
    "atari": "env=atari game=seaquest env.sticky=0.25 env.max_episode_steps=150 steps=1200 replay.capacity=1001 "
    "epsilon.steps=500 eval.every=600 eval.steps=50 update_every=8 batch_size=8 q.convs=[[4,8,8]] q.hidden=[16]",
}
CASES = [
    f"{game} replay={replay} seed={seeds}"
    for game, replay, seeds in itertools.product(GAMES, ("on", "off"), ("0", "[1,2]"))
] + ["catch seed=[1,2] after=730", "cartpole seed=[1,2] n_step=3 actors=4 after=610"]


def sweep_of(case: str, out: Path) -> Sweep:
    game, _, rest = case.partition(" after=")[0].partition(" ")
    return read_sweep([*shlex.split(f"{COMMON} {GAMES[game]} {rest}"), f"out={out}"])


def _run_quietly(sweep: Sweep) -> None:
    with redirect_stdout(said := io.StringIO()), redirect_stderr(said):
        status = launch(sweep)
    if status:
        sys.exit(said.getvalue())


def attempt(sweep: Sweep, kill_after_s: float | None = None) -> str | None:
    """What the process was doing when it was killed, or None if it finished first."""
    began = time.time()
    process = multiprocessing.get_context("fork").Process(target=_run_quietly, args=(sweep,))  # skips imports
    process.start()
    process.join(kill_after_s)
    process.kill()
    process.join()
    if process.exitcode == 0:
        return None
    if process.exitcode != -9:
        sys.exit(f"A run failed with status {process.exitcode}.")
    folders = list(map(run_folder, sweep.jobs[0]))
    if any(p.stat().st_mtime > began for folder in folders for p in folder.glob("checkpoint/.*.partial")):
        return "writing a save"
    runs = [read_run(folder) or {} for folder in folders]
    if all(run.get("pid") != process.pid for run in runs):
        return "starting or resuming"
    if any(run.get("status") == "finished" for run in runs):
        return "finishing"
    latest = max((path.name for path in folders[0].glob("checkpoint/state-*")), default="")
    return "after a save in an evaluation" if "evaluating" in latest else "training"


def results(member: Config) -> dict[str, object]:
    folder = run_folder(member)
    weights = torch.load(folder / "model.pt", weights_only=True)
    training = csv.DictReader((folder / "train.csv").read_text().splitlines())
    return {
        "model.pt": {name: tensor.numpy().tobytes() for name, tensor in weights.items()},
        "evals.csv": (folder / "evals.csv").read_bytes(),
        "train.csv": [row | {"steps_per_s": ""} for row in training],
        "checkpoint/": [path.name for path in folder.glob("checkpoint/state-*")],
    }


def differences(rerun: Sweep, unbroken: Sweep) -> list[str]:
    pairs = zip(map(results, rerun.jobs[0]), map(results, unbroken.jobs[0]), strict=True)
    return [name for ours, theirs in pairs for name in ours if ours[name] != theirs[name]]


def torment(case: str, kills: int, chance: random.Random, root: Path) -> tuple[Counter[str], int, int]:
    """Where the kills fell, how many reruns were compared, and how many of them differed."""
    unbroken = sweep_of(case, root / "unbroken")
    began = time.monotonic()
    attempt(unbroken)
    whole_s, moments, differing = time.monotonic() - began, Counter[str](), []
    for round_number in itertools.count():
        if moments.total() == kills:
            break
        rerun = sweep_of(case, root / str(round_number))
        if " after=" in case:
            attempt(sweep_of(case.replace(" after=", " steps="), root / str(round_number)))
        before = moments.total()
        while moment := attempt(rerun, chance.uniform(0, 0.7 * whole_s) if moments.total() < kills else None):
            moments[moment] += 1
        if moments.total() > before:
            if names := differences(rerun, unbroken):
                print(f"{case}: {', '.join(names)} differ")
            differing.append(bool(names))
        else:
            whole_s /= 2  # the machine has become faster
    return moments, len(differing), sum(differing)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--case", action="append", help=f"instead of all {len(CASES)}, such as '{CASES[1]}'")
    options = parser.parse_args(arguments)
    cases, chance = options.case or CASES, random.Random(options.seed)
    total, compared, differing = Counter[str](), 0, 0
    with TemporaryDirectory() as root:
        _run_quietly(
            sweep_of("catch steps=100", Path(root) / "warm")
        )  # every fork then has the compiled code
        for number, case in enumerate(cases):
            kills = len(range(number, options.kills, len(cases)))
            moments, reruns, wrong = torment(case, kills, chance, Path(root) / str(number))
            print(f"{case}: {moments.total()} kills, {reruns} reruns, {wrong} differ", flush=True)
            total, compared, differing = total + moments, compared + reruns, differing + wrong
    print(", ".join(f"{count} {moment}" for moment, count in total.most_common()))
    print(f"{total.total()} kills, {compared} reruns, {differing} differ")
    return int(differing > 0)


if __name__ == "__main__":
    sys.exit(main())
