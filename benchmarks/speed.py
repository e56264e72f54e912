"""ablate beside its peers, alternately and at equal settings. docs/speed.md has the method.

python benchmarks/speed.py [--other] [--repeats N] [word in a row's name, or latency ...]
"""

import argparse
from importlib.metadata import version
from statistics import harmonic_mean, median
from typing import NamedTuple

from timing import WARM, cost_of, run_ablate, run_peer


class Work(NamedTuple):
    name: str
    line: str
    steps: int  # that are timed, for each member
    peers: dict[str, int]  # and their steps


class Timing(NamedTuple):
    speed: float  # steps per CPU-second, once started
    start_up_s: float = 0
    peak_mb: float = 0


Repeat = dict[str, Timing]  # ours and each peer's


def seeds(count: int) -> str:
    return f"seed=[{','.join(map(str, range(count)))}]"


# SB3 cannot allocate the paper's million. An untrained agent may idle until the cap, hence the low one.
ATARI = "env=atari replay.capacity=1e5 env.max_episode_steps=1000"
MINATAR = "env=minatar replay.capacity=1e4 env.max_episode_steps=500"
CARTPOLE = "env=gym batch_size=32 replay.capacity=1e4"
RAINBOW = "double=on replay=prioritized dueling=on n_step=3 head=categorical explore=noisy"
LATER_PARTS = [
    *("double=on", "replay=prioritized", "n_step=3", "target=soft", "q.norm=layer", "dueling=on"),
    *("head=categorical", "head=quantile", "explore=boltzmann", "explore=noisy", "munchausen=on"),
    *("actors=16", "grad_clip=10", "lr_schedule=linear", "optimizer=sgd", RAINBOW),
]
SMALL = [
    Work("CartPole, 32 seeds", f"{CARTPOLE} {seeds(32)}", 30000, {"JAX": 6000, "rejax": 1500}),
    Work("CartPole, one run", CARTPOLE, 60000, {"JAX": 60000, "rejax": 20000, "SB3": 2500}),
    Work("MinAtar, 5 seeds", f"{MINATAR} {seeds(5)}", 4000, {"JAX, one by one": 6000, "JAX": 1000}),
    Work("MinAtar, one run", MINATAR, 14000, {"JAX": 6000, "SB3": 1200}),
    Work("MinAtar Freeway, one run", f"{MINATAR} game=freeway", 14000, {"JAX": 6000}),
]
GAMES = [
    Work(f"Atari conv, {game}", f"{ATARI} game={game}", 2400, {"SB3": 400})
    for game in ("breakout", "enduro", "riverraid", "seaquest", "space_invaders")
]
CELLS = [
    GAMES[0],
    Work("Atari conv, target=off", f"{ATARI} target=off", 2400, {"SB3": 400}),
    Work("Atari conv, replay=off", f"{ATARI} replay=off", 5000, {"SB3": 600}),
    Work("Atari conv, replay=off target=off", f"{ATARI} replay=off target=off", 5000, {"SB3": 600}),
    Work("Atari linear", f"{ATARI} q=linear", 8000, {"SB3": 1200}),
]
EVALUATIONS = [
    Work("Atari evaluation, conv", f"{ATARI} steps=1", 8000, {"SB3 evaluating": 3000}),
    Work("Atari evaluation, linear", f"{ATARI} steps=1 q=linear", 8000, {"SB3 evaluating": 4000}),
]
MAIN = [*SMALL, *GAMES, *CELLS[1:], *EVALUATIONS]
OTHER = [
    Work("CartPole evaluation", f"{CARTPOLE} steps=1", 300_000, {"SB3 evaluating": 20000}),
    Work("MinAtar evaluation", f"{MINATAR} steps=1", 100_000, {"SB3 evaluating": 10000}),
    Work(
        "CartPole, 8 seeds, layers of 256", f"{CARTPOLE} q.hidden=[256,256] {seeds(8)}", 4000, {"JAX": 1500}
    ),
    Work("CartPole, 4 seeds, layers of 512", f"{CARTPOLE} q.hidden=[512,512] {seeds(4)}", 2000, {"JAX": 750}),
    Work(
        "Acrobot, 8 seeds, batch 256",
        f"{CARTPOLE} game=Acrobot-v1 batch_size=256 {seeds(8)}",
        5000,
        {"JAX": 3000},
    ),
    Work("MinAtar, replay=off, 5 seeds", f"{MINATAR} replay=off {seeds(5)}", 10000, {"SB3": 1500}),
    Work("MinAtar Freeway, 16 seeds", f"{MINATAR} game=freeway {seeds(16)}", 1000, {"SB3": 1200}),
    Work("Atari conv, 5 seeds", f"{ATARI} {seeds(5)}", 600, {"SB3": 400}),
    Work("Atari conv, batch 128", f"{ATARI} batch_size=128", 1000, {"SB3": 150}),
    Work("Atari conv, history 8", f"{ATARI} history=8", 1600, {"SB3": 300}),
    Work("Atari conv, bf16", f"{ATARI} precision=bf16", 2400, {"SB3": 400}),
    Work("Atari linear, Seaquest (18 actions)", f"{ATARI} game=seaquest q=linear", 6000, {"SB3": 1000}),
]
FULL_WIDTH = 3200  # the shortest evaluation that has as many games side by side as a long one


def repeat(work: Work) -> Repeat:
    """We run once short and once long. The difference is work with start-up left out."""
    evaluating = "evaluation" in work.name
    key, least = ("eval.steps", FULL_WIDTH) if evaluating else ("steps", WARM)
    short, long = (run_ablate(f"{work.line} {key}={count}") for count in (least, least + work.steps))
    # A training run's brief evaluations are not counted as work, though they may differ in length.
    steps = long.evaluation_steps - short.evaluation_steps if evaluating else long.steps - short.steps
    timings = {
        "ablate": Timing(steps / (long.cost.cpu_s - short.cost.cpu_s), short.cost.wall_s, long.cost.peak_mb)
    }
    for name, peer_steps in work.peers.items():
        cost, own = run_peer(name, long.config, peer_steps)
        timings[name] = Timing(own["steps"] / own["cpu_s"], cost.wall_s - own["wall_s"], cost.peak_mb)
    return timings


def spread(values: list[float], form: str) -> str:
    extremes = f" ({min(values):{form}} to {max(values):{form}})" if len(values) > 1 else ""
    return f"{median(values):{form}}{extremes}"


def row(name: str, repeats: list[Repeat]) -> str:
    typical = {
        side: Timing(*map(median, zip(*(r[side] for r in repeats), strict=True))) for side in repeats[0]
    }
    ours, peers = typical.pop("ablate"), sorted(typical, key=lambda peer: -typical[peer].speed)
    ratios, best = [each["ablate"].speed / each[peers[0]].speed for each in repeats], typical[peers[0]]
    speeds = "; ".join(f"{peer.removesuffix(' evaluating')} {typical[peer].speed:,.0f}" for peer in peers)
    costs = f"{ours.start_up_s:.1f} / {best.start_up_s:.1f} | {ours.peak_mb:.0f} / {best.peak_mb:.0f}"
    costs = costs if ours.peak_mb and "evaluation" not in name else "|"
    return f"| {name} | {ours.speed:,.0f} | {speeds} | {spread(ratios, '.2f')} | {costs} |"


def combined(repeats: list[Repeat], weights: list[float], steps: float) -> Repeat:
    """The speed of `steps` steps whose cost is each work's weighted sum."""
    sides = {
        "ablate": [each["ablate"] for each in repeats],
        "SB3": [list(each.values())[1] for each in repeats],
    }
    return {
        side: Timing(harmonic_mean([timing.speed for timing in timings], weights) * steps / sum(weights))
        for side, timings in sides.items()
    }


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
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--other", action="store_true", help="other sizes, games and settings")
    arguments = parser.parse_args()
    words = arguments.words
    works = [
        work
        for work in (OTHER if arguments.other else MAIN)
        if not words or any(w in work.name for w in words)
    ]

    print(
        ", ".join(
            f"{name} {version(name)}" for name in ("torch", "jax", "rejax", "stable-baselines3", "ale-py")
        )
    )
    for line in (ATARI, MINATAR, CARTPOLE):  # Numba compiles on first use only
        run_ablate(f"{line} steps=104 env.max_episode_steps=10")
    print(
        "| work | ablate | peers | ratio to the fastest (range) | start-up, s | peak MB |\n|---|--:|--:|--:|--:|--:|"
    )
    results: dict[str, list[Repeat]] = {}
    for work in works:
        results[work.name] = [repeat(work) for _ in range(arguments.repeats)]
        print(row(work.name, results[work.name]), flush=True)
    # The paper evaluates for 135k steps in each 250k of training.
    for name, parts, weights in (
        ("Atari conv, the five games", GAMES, [1.0] * 5),
        ("The five cells, with evaluation", CELLS + EVALUATIONS, [1.0] * 5 + [4 * 135 / 250, 135 / 250]),
    ):
        if all(work.name in results for work in parts):
            together = zip(*(results[work.name] for work in parts), strict=True)
            print(row(name, [combined(list(each), weights, 5) for each in together]))
    if "latency" in words or (arguments.other and not words):
        show_latencies()


if __name__ == "__main__":
    main()
