"""python -m ablate.watch"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from ablate.commands import Parser, run_command
from ablate.errors import UsageError

MAX_RUNS = 8
MAX_STEPS = {".gif": 2000, ".mp4": 100_000}  # a GIF is put together in memory


def main() -> int:
    parser = Parser(
        "python -m ablate.watch", "Film trained agents playing side by side, with their Q-values."
    )
    parser.add_argument("runs", nargs="+", metavar="RUN", help=f"up to {MAX_RUNS} folders of finished runs")
    parser.add_argument(
        "--out", type=Path, default=Path("watch.gif"), help=".gif or .mp4 (default: watch.gif)"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace that file if it exists")
    parser.add_argument("--steps", type=int, default=300, help="episodes follow each other (default: 300)")
    parser.add_argument("--seed", type=int, default=0, help="of the games, the same for every agent")
    parser.add_argument("--epsilon", type=float, help="default: each run's eval.epsilon")
    parser.add_argument(
        "--fps", type=float, default=15, help="steps a second (default: 15, Atari's own speed)"
    )
    arguments = parser.parse_intermixed_args()

    out, kind = arguments.out.expanduser(), arguments.out.suffix.lower()
    if kind not in MAX_STEPS:
        raise UsageError(f"--out {out} must end in .gif or .mp4.")
    limits = {"steps": (1, MAX_STEPS[kind]), "seed": (0, 2**62), "epsilon": (0, 1), "fps": (1, 50)}
    for flag, (low, high) in limits.items():
        if (value := getattr(arguments, flag)) is not None and not low <= value <= high:
            raise UsageError(f"--{flag} {value} is not possible for a {kind}. Give {low} to {high:,}.")
    if len(arguments.runs) > MAX_RUNS:
        raise UsageError(f"{len(arguments.runs)} runs do not fit side by side. Give at most {MAX_RUNS}.")
    if out.is_dir() or not (out.parent.is_dir() and os.access(out.parent, os.W_OK)):
        raise UsageError(f"--out {out} cannot be written. Give a file in a folder that exists.")
    if out.exists() and not arguments.overwrite:
        raise UsageError(f"{out} exists. Give another --out, or add --overwrite.")

    # Imported late, so that --help is instant.
    from ablate import film, load_policy

    policies = [load_policy(run) for run in arguments.runs]
    panels = [
        film.Panel(policy, caption, arguments.seed, arguments.epsilon)
        for policy, caption in zip(policies, film.captions(policies), strict=True)
    ]
    write = film.write_gif if kind == ".gif" else film.write_mp4
    with TemporaryDirectory(dir=out.parent) as folder:
        draft = Path(folder).absolute() / f"draft{kind}"
        write(film.drawings(panels, arguments.steps), draft, arguments.fps)
        draft.replace(out)
    print(f"Wrote {out}")
    return 0


if __name__ == "__main__":
    run_command(main)
