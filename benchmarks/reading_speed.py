"""python -m benchmarks.reading_speed [RUNS...]: CPU time of reading alone, in each shape of input."""

import sys
import tempfile
import time
from pathlib import Path

from tensorboard.summary import Writer

from analysis.model.options import Options
from analysis.readers import read
from tests.analysis.made_up_studies import make_runs, write_csv, write_folders, write_long_csv

EVALUATIONS, SEEDS, RATES = 40, 5, (1e-4, 2e-4, 4e-4, 8e-4, 16e-4)
EVENTS = 200_000


def seconds_to_read(*inputs: Path) -> str:
    began = time.process_time()
    read(inputs, Options())
    return f"{time.process_time() - began:.2f} s"


def time_runs(folder: Path, count: int) -> list[str]:
    cells = [{"history": history} for history in range(count // SEEDS // len(RATES))]
    runs = make_runs(cells=cells, seeds=SEEDS, rates=RATES, evaluations=EVALUATIONS)
    folders, keys, half = folder / "runs", ("game", "history", "lr", "seed"), count // 2
    write_folders(folders / "second", runs[half:])
    table = write_long_csv(folder / "long.csv", runs, keys)
    twice = [
        write_folders(folders / "first", runs[:half]),
        write_long_csv(folder / "half.csv", runs[:half], keys),
    ]
    (downloads := folder / "downloads").mkdir()
    for run in runs:
        name = " ".join(f"{key}={run['config'][key]}" for key in ("history", "lr", "seed"))
        rows = [{"Wall time": row["step"], "Step": row["step"], "Value": row["score"]} for row in run["rows"]]
        write_csv(downloads / f"{name}.csv", rows)
    del runs
    return [seconds_to_read(*inputs) for inputs in ([folders], [table], twice, [downloads])]


def time_events(folder: Path) -> str:
    writer = Writer(str(folder))
    for step in range(EVENTS):
        writer.add_scalar("score", step, step)
    writer.close()
    return seconds_to_read(folder)


def main() -> None:
    print(
        "| runs | run folders | one long CSV | half of them, as both | a TensorBoard CSV each |\n|--:|--:|--:|--:|--:|"
    )
    for count in map(int, sys.argv[1:] or (375, 5_000, 50_000)):
        with tempfile.TemporaryDirectory() as folder:
            print(f"| {count:,} | {' | '.join(time_runs(Path(folder), count))} |", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        print(f"An event file of {EVENTS:,} scalars: {time_events(Path(folder))}")


if __name__ == "__main__":
    main()
