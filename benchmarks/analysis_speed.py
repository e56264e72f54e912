"""python -m benchmarks.analysis_speed: CPU time and peak memory of the analysis, in fresh processes."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.analysis.made_up_studies import PAPER_CELLS, PAPER_GAMES, make_runs, write_folders, write_long_csv

API = (
    "import sys, analysis; study = analysis.load(sys.argv[1]); study.table3(); study.table4(); study.effects"
)
REPEATS = 3


def cost(*arguments: object) -> str:
    """The median of a few runs."""
    usages = []
    for _ in range(REPEATS):
        process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            raise SystemExit(f"{arguments} failed")
        usages.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    seconds, mebibytes = sorted(usages)[REPEATS // 2]
    return f"{seconds:.2f} s, {mebibytes:.0f} MiB"


def write_inputs(folder: Path, seeds: int) -> None:
    runs = make_runs(PAPER_GAMES, PAPER_CELLS, seeds, (6.25e-5, 2.5e-4, 1e-3), 40, "atari", 250_000)
    write_folders(folder / "folders", runs)
    write_long_csv(folder / "long.csv", runs)


def main() -> None:
    print(f"--help: {cost('-m', 'analysis', '--help')}")
    print(
        "| runs | input | API: tables and effects | command, `--no-figures` | command |\n|--:|---|--:|--:|--:|"
    )
    for seeds in (5, 50):
        with tempfile.TemporaryDirectory() as name, ProcessPoolExecutor(1) as pool:
            folder = Path(name)
            # Made in another process, because a child's peak memory starts from its parent's.
            pool.submit(write_inputs, folder, seeds).result()
            for source in (folder / "folders", folder / "long.csv"):
                command = ("-m", "analysis", source, "--out", folder / "report")
                costs = (cost("-c", API, source), cost(*command, "--no-figures"), cost(*command))
                print(f"| {75 * seeds:,} | {source.name} | {' | '.join(costs)} |", flush=True)


if __name__ == "__main__":
    main()
