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
from speed import ATARI, MINATAR
from timing import run_ablate, run_peer

BOTH = ("SB3", "CleanRL")
# A filled node of peers must fit the memory.
BRIEF = f"{ATARI} env.max_episode_steps=200 replay.capacity=2e4 cuda_graph=true"


class CardMemory(threading.Thread):
    """The most that the card held since `peak_mb` was last cleared."""

    peak_mb = 0

    def run(self) -> None:
        query = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
        while True:
            self.peak_mb = max(self.peak_mb, int(subprocess.check_output(query)))
            time.sleep(1)


def works(cores: int) -> list[tuple[str, str, int, tuple[str, ...], int]]:
    """A name, the settings, the steps, the peers, and how many processes of each peer run at once.

    Runs of under 10,000 steps read their loss back at every step, which no real one does.
    """
    many = f"{MINATAR} seed=range({8 * cores}) cuda_graph=true"
    return [
        ("Atari, one run", BRIEF, 12000, BOTH, 1),
        (f"Atari, {4 * cores} runs", f"{BRIEF} seed=range({4 * cores})", 10000, BOTH, cores),
        (f"Atari, {cores} runs", f"{BRIEF} seed=range({cores})", 10000, (), 1),
        ("one run, `target=off`", f"{BRIEF} target=off", 10000, (), 1),
        ("one run, `replay=off`", f"{BRIEF} replay=off", 10000, (), 1),
        ("one run, `replay=off target=off`", f"{BRIEF} replay=off target=off", 10000, (), 1),
        ("one run, `q=linear`", f"{BRIEF} q=linear", 10000, (), 1),
        ("the same on the CPU", f"{BRIEF} q=linear device=cpu", 10000, (), 1),
        (f"MinAtar, {8 * cores} runs", many, 10000, (), 1),
        ("the same on the CPU", f"{many} device=cpu", 2000, (), 1),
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
