"""python -m ablate.status: where the runs in a folder stand."""

from collections import Counter, defaultdict
from pathlib import Path

from ablate.commands import Parser, run_command
from ablate.errors import UsageError
from ablate.progress import columns, duration
from ablate.storage.standing import Standing, standing_of

STATES = ("finished", "running", "stalled", "diverged", "damaged", "failed")


def main() -> int:
    parser = Parser(
        "python -m ablate.status",
        "Show which runs are finished, running, stalled, diverged, damaged or failed.",
    )
    parser.add_argument("out", nargs="?", default="runs", help="the runs' folder (default: runs)")
    parser.add_argument("--all", action="store_true", help="list the finished runs too")
    arguments = parser.parse_args()
    print(describe(Path(arguments.out).expanduser(), arguments.all))
    return 0


def describe(out: Path, with_finished: bool = False) -> str:
    standings = {path.parent: standing_of(path.parent) for path in out.rglob("run.json")}
    if not standings:
        raise UsageError(f"No run has started in {out}. Name the folder given as out=, or wait for the jobs.")
    seeds: dict[tuple[Path, Standing], list[str]] = defaultdict(list)
    for folder in sorted(standings, key=lambda folder: (folder.parent, len(folder.name), folder.name)):
        if with_finished or standings[folder].state != "finished":
            cell = folder.parent.relative_to(out) if folder != out else Path()
            seeds[cell, standings[folder]].append(folder.name.removeprefix("seed-"))
    rows = [
        (
            standing.state,
            f"{int(100 * standing.fraction)}%",
            "" if standing.seconds_left is None else duration(standing.seconds_left),
            str(cell),
            ",".join(names),
            standing.cause,
        )
        for (cell, standing), names in sorted(seeds.items(), key=lambda item: STATES.index(item[0][1].state))
    ]
    lines = [columns([("state", "done", "left", "runs", "seeds", "cause"), *rows]), ""] if rows else []
    counts = Counter(standing.state for standing in standings.values())
    lines.append(", ".join(f"{counts[state]} {state}" for state in STATES if counts[state]) + ".")
    if counts["stalled"] or counts["damaged"] or counts["failed"]:
        lines.append(
            "Unless their jobs are in the queue, run the same command again to go on with those left."
        )
    return "\n".join(lines)


if __name__ == "__main__":
    run_command(main)
