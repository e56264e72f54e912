"""A run's folder: run.json, evals.csv and train.csv. docs/formats.md describes them."""

import csv
import json
import math
import os
import socket
import time
from pathlib import Path
from typing import Any

from ablate.config import Config
from ablate.errors import UsageError
from ablate.state import State
from ablate.storage.damage import damage_in, sizes_in
from ablate.storage.files import replacing
from ablate.storage.identity import defaults_of, run_folder, settings_hash
from ablate.storage.provenance import provenance_of, versions_seen

FORMAT = 1
HEARTBEAT_S = 30  # a live run rewrites its run.json this often
DONE = ("finished", "diverged")
COLUMNS = {
    "evals": (
        *("step", "frames", "updates", "samples", "episodes", "score", "score_sd", "q_mean", "capped"),
        *("eval_steps", "overestimation", "target_drift", "batch_similarity", "sample_age", "q_error"),
        *("random_score", "edge_mass"),
    ),
    "train": ("step", "episodes", "return", "loss", "epsilon", "steps_per_s"),
}
Row = dict[str, Any]


def read_run(folder: Path) -> dict[str, Any] | None:
    """The folder's run.json, if it has one."""
    path = folder / "run.json"
    try:
        run = json.loads(path.read_bytes())
        newer = run["format"] > FORMAT
        if not newer and run["status"] not in (*DONE, "running", "failed"):
            raise ValueError(run["status"])
    except FileNotFoundError, NotADirectoryError:
        return None
    except ValueError, KeyError, TypeError:
        raise UsageError(
            f"{path} is damaged. Restore it, or delete the folder to train that run again."
        ) from None
    if newer:
        raise UsageError(f"{path} was written by a newer ablate (format {run['format']}). Upgrade to use it.")
    return run


def write_run(folder: Path, run: dict[str, Any]) -> None:
    with replacing(folder / "run.json") as file:
        file.write(json.dumps(run, indent=1).encode())


def read_rows(folder: Path) -> list[tuple[str, Row]]:
    """A finished run's rows with their tables' names, in the order in which they were written."""
    rows = [
        (table, {column: json.loads(text) if text else None for column, text in row.items()})
        for table in ("train", "evals")
        for row in csv.DictReader((folder / f"{table}.csv").read_text().splitlines())
    ]
    return sorted(rows, key=lambda entry: entry[1]["step"])


def is_done(config: Config) -> bool:
    run = read_run(folder := run_folder(config))
    return run is not None and run["status"] in DONE and not damage_in(folder, run)


def _line(table: str, row: Row) -> str:
    return ",".join("" if row.get(column) is None else repr(row[column]) for column in COLUMNS[table]) + "\n"


class Record:
    """What one member has written. The rows are kept too, so that a checkpoint can take the files back."""

    def __init__(self, config: Config, device: str, threads: int = 1) -> None:
        self.config, self.folder = config, run_folder(config)
        self.device, self._threads = device, threads
        self.rows: list[tuple[str, Row]] = []
        self.diverged_at: int | None = None
        self.is_done = False
        self._started = time.monotonic()
        self._earlier_versions: list[dict[str, Any]] = []

    def open(self) -> None:
        for table, columns in COLUMNS.items():
            lines = [",".join(columns) + "\n", *(_line(table, row) for of, row in self.rows if of == table)]
            with replacing(self.folder / f"{table}.csv") as file:
                file.write("".join(lines).encode())

    def add(self, table: str, row: Row) -> None:
        row = {key: None if isinstance(v, float) and not math.isfinite(v) else v for key, v in row.items()}
        self.rows.append((table, row))
        with (self.folder / f"{table}.csv").open("a") as file:
            file.write(_line(table, row))

    def last(self, table: str) -> Row | None:
        return next((row for of, row in reversed(self.rows) if of == table), None)

    def set_status(
        self,
        status: str,
        step: int,
        steps_per_s: float | None = None,
        error: str | None = None,
        stopped_by: str | None = None,
    ) -> None:
        run = {
            "format": FORMAT,
            "status": status,
            "game": self.config.game,
            "seed": self.config.seed,
            "id": settings_hash(self.config),
            "step": step,
            "score": (self.last("evals") or {}).get("score"),
            "diverged_at": self.diverged_at,
            "error": error,
            "stopped_by": stopped_by,
            "wall_time_s": round(time.monotonic() - self._started, 3),
            "steps_per_s": steps_per_s,
            "updated": round(time.time()),
            "host": socket.gethostname(),
            "pid": os.getpid(),
            "slurm_job": os.environ.get("SLURM_JOB_ID"),
            "device": self.device,
            "threads": self._threads,
            **provenance_of(self.config),
            "versions_seen": self._versions_seen,
            "files": sizes_in(self.folder) if status in DONE else None,
            "config": self.config.model_dump(mode="json"),
            "defaults": defaults_of(self.config),
            "unused": self.config.unused,
            "tuning": self.config.is_tuning,
        }
        write_run(self.folder, run)
        self.is_done = status in DONE

    @property
    def _versions_seen(self) -> list[dict[str, Any]]:
        now = provenance_of(self.config)
        return self._earlier_versions + [now] * (now not in self._earlier_versions)

    def state(self) -> State:
        return {
            "rows": self.rows,
            "diverged_at": self.diverged_at,
            "seconds": time.monotonic() - self._started,
            "versions_seen": self._versions_seen,
        }

    def restore(self, state: State) -> None:
        self.rows, self.diverged_at = [tuple(entry) for entry in state["rows"]], state["diverged_at"]
        self._started -= state["seconds"]
        # The first checkpoints had no versions. The run's record then has those that saved it.
        saved = state if "versions_seen" in state else read_run(self.folder)
        self._earlier_versions = versions_seen(saved) if saved else []


def mark_failed(config: Config, error: str) -> None:
    """From outside its training, which may not have begun."""
    if run := read_run(folder := run_folder(config)):
        write_run(folder, run | {"status": "failed", "error": error, "updated": round(time.time())})
    else:
        Record(config, config.device).set_status("failed", 0, error=error)
