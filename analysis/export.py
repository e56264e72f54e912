"""python -m analysis.export ENTITY/PROJECT: every run's complete history and config, in one file."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analysis.command import exit_status, show
from analysis.model.errors import InputError, count
from analysis.model.options import PathArgument
from analysis.output import check_new_file, write_new_file

if TYPE_CHECKING:
    import pandas as pd

_PARALLEL_RUNS = 8  # the time goes in waiting for the server


def export(project: str, out: PathArgument, keys: Sequence[str] = (), timeout: int = 60) -> int:
    """Writes `out` as CSV or Parquet and returns the number of runs. `keys` limits it to those metrics."""
    out = Path(out)
    if len(project.split("/")) != 2 or not all(project.split("/")):
        raise InputError(f"{project!r} is not ENTITY/PROJECT. Copy both names from the project's address.")
    if out.suffix not in (".csv", ".parquet"):
        raise InputError(f"--out must end in .csv or .parquet, unlike {out}.")
    check_new_file(out)

    import pandas as pd

    from analysis.model.csv_text import csv_text

    histories = _fetch(project, keys, timeout)
    if not histories:
        raise InputError(f"{project} has no runs. Check the name, or upload offline runs with `wandb sync`.")
    frame = pd.concat(histories, ignore_index=True)
    if absent := [key for key in keys if key not in frame]:
        raise InputError(f"No run in {project} logged {absent[0]!r}. Correct --keys, or leave it out.")
    write_new_file(out, frame.to_parquet() if out.suffix == ".parquet" else csv_text(frame).encode())
    return len(histories)


def _fetch(project: str, keys: Sequence[str], timeout: int) -> list[pd.DataFrame]:
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb
    from tqdm import tqdm

    pool = ThreadPoolExecutor(_PARALLEL_RUNS)
    try:
        runs = list(wandb.Api(timeout=timeout).runs(project))
        histories = pool.map(partial(_history, keys=keys), runs)
        return list(tqdm(histories, total=len(runs), unit="run", disable=None))
    except Exception as error:  # the client raises many unrelated types for a refusal or a lost connection
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"W&B did not give {project}: {cause}. Check the name and the connection, and log in with "
            "`wandb login` or WANDB_API_KEY. Nothing was written."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _history(run: Any, keys: Sequence[str]) -> pd.DataFrame:
    import pandas as pd

    # run.history() samples 500 rows, and scan_history(keys=) drops rows that lack any one key.
    # The client's cache is never checked for freshness: it would give the rows of the last export.
    logged = (_numbers(row) for row in run.scan_history(use_cache=False))
    if keys:
        wanted = {*keys, "step", "_step"}
        logged = (
            {k: v for k, v in row.items() if k in wanted} for row in logged if not row.keys().isdisjoint(keys)
        )
    rows = list(logged) or [{}]
    described = {
        "wandb_name": run.name or run.id,
        "wandb_state": run.state,
        "wandb_config": json.dumps(dict(run.config), default=str),
        "wandb_summary": json.dumps(dict(run.summary_metrics), default=str),
    }
    rows[0] = described | rows[0]
    frame = pd.DataFrame(rows)
    frame.insert(0, "wandb_id", run.id)
    return frame


def _numbers(row: dict[str, Any]) -> dict[str, float]:
    """A row's scalar metrics. Media, histograms and text cannot be analysed."""
    from analysis.model.settings import flatten

    scalars = flatten({k: v for k, v in row.items() if not (isinstance(v, dict) and "_type" in v)})
    return {key: float(value) for key, value in scalars.items() if isinstance(value, int | float)}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "python -m analysis.export", description="Fetches complete W&B histories."
    )
    parser.add_argument("project", metavar="ENTITY/PROJECT")
    parser.add_argument("--out", metavar="FILE", help="a new .csv or .parquet file (default: PROJECT.csv)")
    parser.add_argument(
        "--keys", nargs="+", default=(), metavar="METRIC", help="keep only these (default: all)"
    )
    parser.add_argument(
        "--timeout", type=int, default=60, metavar="SECONDS", help="for each request (default: 60)"
    )
    arguments = parser.parse_args(argv)
    out = arguments.out or f"{arguments.project.rpartition('/')[2]}.csv"

    def work() -> None:
        runs = export(arguments.project, out, arguments.keys, arguments.timeout)
        show(f"Wrote {count(runs, 'run')} to {out}. Next: python -m analysis {out}")

    return exit_status(work)


if __name__ == "__main__":
    sys.exit(main())
