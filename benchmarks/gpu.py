"""The CUDA tests, then the speed beside Stable-Baselines3 and a loop in CleanRL's manner. It needs no network.

python benchmarks/gpu.py [--out gpu.md] [--rehearse]
"""

import argparse
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
from speed import ATARI, MINATAR, seeds
from timing import run_ablate, run_peer

BOTH = ("SB3", "CleanRL")
BRIEF = f"{ATARI} env.max_episode_steps=200 replay.capacity=2e4"  # a filled node of peers must fit the memory


class CardMemory(threading.Thread):
    """The most that the card held since `peak_mb` was last cleared."""

    peak_mb = 0

    def run(self) -> None:
        query = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
        while True:
            self.peak_mb = max(self.peak_mb, int(subprocess.check_output(query)))
            time.sleep(1)


def works(cores: int) -> list[tuple[str, str, int, tuple[str, ...], int]]:
    """A name, the settings, the steps, the peers, and how many processes of each peer run at once."""
    graph = f"{BRIEF} cuda_graph=true"
    return [
        ("Atari, one run", f"{graph} threads=2", 12000, BOTH, 1),
        ("the same without CUDA graphs", f"{BRIEF} threads=2", 4000, (), 1),
        (f"Atari, a cohort of {cores}", f"{graph} {seeds(cores)} hydra.launcher.n_jobs=1", 6000, BOTH, cores),
        (f"Atari, {cores // 2} jobs", f"{graph} seed=range({cores // 2})", 4000, (), 1),
        ("Atari, target=off", f"{graph} threads=2 target=off", 8000, (), 1),
        ("Atari, replay=off", f"{graph} threads=2 replay=off", 8000, ("SB3",), 1),
        ("Atari, replay=off target=off", f"{graph} threads=2 replay=off target=off", 8000, (), 1),
        ("Atari, linear", f"{graph} threads=2 q=linear", 8000, ("SB3",), 1),
        (
            f"MinAtar, a cohort of {4 * cores}",
            f"{MINATAR} cuda_graph=true {seeds(4 * cores)}",
            3000,
            ("SB3",),
            1,
        ),
    ]


def peer_speed(name: str, config: dict, steps: int, processes: int) -> float:
    with ThreadPoolExecutor(processes) as pool:
        timings = pool.map(lambda _: run_peer(name, config | {"threads": 1}, steps)[1], range(processes))
        return sum(own["steps"] / own["wall_s"] for own in timings)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("gpu.md"))
    parser.add_argument(
        "--rehearse", action="store_true", help="check this script on the CPU, with few steps"
    )
    arguments, memory, began = parser.parse_args(), CardMemory(daemon=True), time.monotonic()
    if not (arguments.rehearse or torch.cuda.is_available()):
        sys.exit("torch sees no GPU.")
    device, share = ("cpu", 40) if arguments.rehearse else ("cuda", 1)
    cores, root = len(os.sched_getaffinity(0)), Path(__file__).parents[1]

    with arguments.out.open("w", buffering=1) as file:  # line by line, so that a time limit loses little

        def write(line: str) -> None:
            print(line, flush=True)
            print(line, file=file)

        tests = [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            f"--numprocesses={min(cores, 8)}",
            "tests/test_cuda.py",
        ]
        tested = subprocess.run(tests, cwd=root, stdout=subprocess.PIPE, text=True)
        print(tested.stdout)
        card = "no card" if arguments.rehearse else torch.cuda.get_device_name()
        write(
            f"{card}, {cores} cores, torch {torch.__version__}. CUDA tests: {tested.stdout.splitlines()[-1]}\n"
        )
        write(
            "| work | agent steps/s | peers | ratio to the fastest | GPU memory, MB |\n|---|--:|--:|--:|--:|"
        )
        if not arguments.rehearse:
            memory.start()
        for name, line, steps, peers, processes in works(cores):
            memory.peak_mb = 0
            ours, held = (
                run_ablate(f"{line} steps={200 + steps // share}", f"device={device}"),
                memory.peak_mb,
            )
            theirs = {peer: peer_speed(peer, ours.config, 2000 // share, processes) for peer in peers}
            listed = "; ".join(f"{peer} {speed:,.0f}" for peer, speed in theirs.items())
            ratio = f"{ours.steps_per_s / max(theirs.values()):.1f}" if theirs else ""
            write(f"| {name} | {ours.steps_per_s:,.0f} | {listed} | {ratio} | {held} |")
        write(f"\nAll this took {time.monotonic() - began:.0f} s.")
    return tested.returncode


if __name__ == "__main__":
    sys.exit(main())
