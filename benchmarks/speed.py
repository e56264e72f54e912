"""ablate beside Stable-Baselines3 (SB3), in turns, at equal settings. docs/speed.md has the method.

python benchmarks/speed.py [--width | --cuda] [--turns N] [word in a row's name, or latency ...]
"""

import argparse
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import NamedTuple

from timing import Cost, cost_of, run_ablate, run_peer


class Work(NamedTuple):
    name: str
    line: str
    steps: int  # that are timed, for each member
    peer_steps: int
    evaluating: bool = False


class Turn(NamedTuple):
    speed: float  # steps per second, once started
    start_up_s: float
    peak_mb: float


def seeds(count: int) -> str:
    return f"seed=[{','.join(map(str, range(count)))}]"


ATARI = "env=atari game=breakout replay.capacity=1e5"  # SB3 cannot allocate the paper's million
MINATAR, CARTPOLE = "env=minatar game=breakout", "env=gym game=CartPole-v1 batch_size=32"
# A lower cap gives a short evaluation the 16 games side by side that a full one has.
EVALUATION = f"{ATARI} steps=1 env.max_episode_steps=1000"
CELLS = [
    Work("Atari conv, replay", ATARI, 1600, 800),
    Work("Atari conv, replay, target=off", f"{ATARI} target=off", 1600, 800),
    Work("Atari conv, replay=off", f"{ATARI} replay=off", 4000, 1200),
    Work("Atari conv, replay=off, target=off", f"{ATARI} replay=off target=off", 4000, 1200),
    Work("Atari linear", f"{ATARI} q=linear", 8000, 2000),
]
EVALUATIONS = [
    Work("Atari evaluation, conv", EVALUATION, 6400, 4000, evaluating=True),
    Work("Atari evaluation, linear", f"{EVALUATION} q=linear", 6400, 4000, evaluating=True),
]
BF16 = Work("Atari conv, replay, bf16", f"{ATARI} precision=bf16", 1600, 800)
MAIN = [
    *CELLS,
    *EVALUATIONS,
    Work("MinAtar, cohort of 5", f"{MINATAR} {seeds(5)}", 2500, 2000),
    Work("MinAtar, one run", MINATAR, 8000, 2000),
    Work("CartPole, cohort of 32", f"{CARTPOLE} {seeds(32)}", 4000, 5000),
    Work("CartPole, one run", CARTPOLE, 20000, 5000),
]
# An untrained agent can idle there until the cap, and the brief evaluations would then outlast the work.
OTHER = f"{ATARI} env.max_episode_steps=500"
WIDTH = [
    Work("Seaquest (18 actions), conv", f"{OTHER} game=seaquest", 1200, 600),
    Work("Seaquest (18 actions), linear", f"{OTHER} game=seaquest q=linear", 6000, 1600),
    Work("Enduro, linear", f"{OTHER} game=enduro q=linear", 6000, 1600),
    Work("Atari conv, cohort of 5", f"{ATARI} {seeds(5)}", 400, 600),
    Work("Atari conv, batch 128", f"{ATARI} batch_size=128", 400, 200),
    Work("Atari conv, history 1", f"{ATARI} history=1", 1200, 600),
    Work("Atari conv, history 8", f"{ATARI} history=8", 800, 400),
    Work("Atari conv, two threads (wall clock)", f"{ATARI} threads=2", 1600, 800),
    Work("MinAtar Seaquest, cohort of 2", f"{MINATAR} game=seaquest {seeds(2)}", 3000, 1500),
    Work("MinAtar Freeway, cohort of 16", f"{MINATAR} game=freeway {seeds(16)}", 600, 1500),
    Work("MinAtar, cohort of 64", f"{MINATAR} {seeds(64)}", 200, 1500),
    Work("Acrobot, cohort of 8, batch 256", f"env=gym game=Acrobot-v1 batch_size=256 {seeds(8)}", 2000, 3000),
    Work("CartPole, cohort of 64", f"{CARTPOLE} {seeds(64)}", 2000, 5000),
    Work("CartPole, one run, W&B offline", f"{CARTPOLE} wandb=offline", 20000, 5000),
]
CUDA = [
    Work(
        f"Atari conv, cohort of {runs}, cuda_graph={graph} (wall clock)",
        f"{ATARI} device=cuda threads=16 cuda_graph={graph} {seeds(runs)}",
        8000,
        8000,
    )
    for runs in (1, 5, 15)
    for graph in ("false", "true")
]
WARM = 120  # steps of the short run: start-up, the warm-up and the first updates
FULL_WIDTH = 3200  # the shortest evaluation with 16 games


def turn_from(short: Cost, long: Cost, steps: int, work: Work) -> Turn:
    seconds = long.wall_s - short.wall_s if "wall clock" in work.name else long.cpu_s - short.cpu_s
    return Turn(steps / seconds, short.wall_s, long.peak_mb)


def take_turn(work: Work) -> tuple[Turn, Turn]:
    """Each side runs once short and once long. The difference is work with start-up left out."""
    key, least = ("eval.steps", FULL_WIDTH) if work.evaluating else ("steps", WARM)
    short, long = (run_ablate(f"{work.line} {key}={count}") for count in (least, least + work.steps))
    # A training run's two brief evaluations are not counted as work, though they may differ in length.
    steps = long.evaluation_steps - short.evaluation_steps if work.evaluating else long.steps - short.steps
    ours = turn_from(short.cost, long.cost, steps, work)
    peer = [run_peer(long.config, count, work.evaluating) for count in (WARM, WARM + work.peer_steps)]
    return ours, turn_from(peer[0], peer[1], work.peer_steps, work)


def spread(values: list[float], form: str) -> str:
    extremes = f" ({min(values):{form}} to {max(values):{form}})" if len(values) > 1 else ""
    return f"{median(values):{form}}{extremes}"


def row(name: str, turns: list[tuple[Turn, Turn]]) -> str:
    ours, peers = zip(*turns, strict=True)
    ratios = [a.speed / b.speed for a, b in zip(ours, peers, strict=True)]
    a, b = (Turn(*map(median, zip(*side, strict=True))) for side in (ours, peers))
    start_up = (
        f"{a.start_up_s:.1f} / {b.start_up_s:.1f} | {a.peak_mb:.0f} / {b.peak_mb:.0f}" if a.peak_mb else "|"
    )
    return f"| {name} | {a.speed:,.0f} | {b.speed:,.0f} | {spread(ratios, '.2f')} | {start_up} |"


def five_cells(results: dict[Work, list], turn: int, side: int) -> Turn:
    """Training steps per second over the paper's five cells, which evaluate 135k steps for each 250k."""
    training = sum(1 / results[cell][turn][side].speed for cell in CELLS)
    conv, linear = (1 / results[evaluation][turn][side].speed for evaluation in EVALUATIONS)
    return Turn(len(CELLS) / (training + 135 / 250 * (4 * conv + linear)), 0, 0)


def show_latencies() -> None:
    for name, arguments in (("--help", ["--help"]), ("an error message", ["env=atari", "game=brekout"])):
        times = [cost_of(["-m", "ablate", *arguments], name != "--help").wall_s for _ in range(5)]
        print(f"seconds to {name}: {spread(times, '.2f')}")
    for env in ("catch", "gym", "minatar", "atari"):
        times = [run_ablate(f"env={env} steps=1 env.max_episode_steps=10").cost.wall_s for _ in range(3)]
        print(f"seconds for a run of one step, env={env}: {spread(times, '.2f')}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the rows with one of these in their name")
    parser.add_argument("--turns", type=int, default=3)
    for flag, works in (("--width", WIDTH), ("--cuda", CUDA)):
        parser.add_argument(flag, dest="works", action="store_const", const=works)
    arguments = parser.parse_args()
    has_bf16 = "bf16" in Path("/proc/cpuinfo").read_text()
    works = arguments.works or MAIN + [BF16] * has_bf16
    works = [work for work in works if not arguments.words or any(w in work.name for w in arguments.words)]

    print(", ".join(f"{name} {version(name)}" for name in ("torch", "stable-baselines3", "ale-py")))
    for work in works:  # Numba compiles on first use only
        run_ablate(f"{work.line} seed=0 steps=104 env.max_episode_steps=10")
    print("| work | steps/s | SB3 | ratio (range) | start-up, s | peak MB |\n|---|---|---|---|---|---|")
    results = {}
    for work in works:
        results[work] = [take_turn(work) for _ in range(arguments.turns)]
        print(row(work.name, results[work]), flush=True)
    if all(work in results for work in CELLS + EVALUATIONS):
        turns = [(five_cells(results, n, 0), five_cells(results, n, 1)) for n in range(arguments.turns)]
        print(row("The five cells, evaluation included", turns))
    if arguments.works is WIDTH and (not arguments.words or "latency" in arguments.words):
        show_latencies()


if __name__ == "__main__":
    main()
