"""Run folders as the trainer writes them: run.json and evals.csv."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from analysis.model.errors import InputError
from analysis.model.options import MAX_RUNS, Options
from analysis.model.runs import CURVES, STATUSES, Floats, Run, ordered_curves
from analysis.model.settings import settings_of
from analysis.readers.columns import read_curves
from analysis.readers.files import read_text
from analysis.readers.sheet import Sheet

FORMAT = 1
_READ = ("step", "score", *CURVES)
_ONE_THREAD = pyarrow.csv.ReadOptions(use_threads=False)
_AS_FLOATS = pyarrow.csv.ConvertOptions(
    column_types=dict.fromkeys(_READ, pa.float64()), include_columns=_READ, include_missing_columns=True
)


def find_run_folders(root: Path) -> list[Path]:
    found, seen = [], set()
    for folder, children, files in os.walk(root, followlinks=True):
        inode = Path(folder).stat()
        if (inode.st_dev, inode.st_ino) in seen:  # a link led back to a folder already read
            children.clear()
            continue
        seen.add((inode.st_dev, inode.st_ino))
        children[:] = [] if "run.json" in files else sorted(c for c in children if not c.startswith("."))
        if "run.json" in files:
            found.append(Path(folder))
        if len(found) > MAX_RUNS:
            raise InputError(f"{root} holds over {MAX_RUNS:,} runs, the limit. Name a folder inside it.")
    if not found:
        raise InputError(
            f"{root} holds no run.json. Name the folder that training wrote to, or the CSV files."
        )
    return found


def check_format(version: object, source: object) -> None:
    if str(version) not in (str(FORMAT), f"{FORMAT}.0"):
        raise InputError(
            f"{source} has format {version!r}, and this version reads format {FORMAT}. Upgrade dqn-ablate."
        )


def read_run_folder(folder: Path) -> Run:
    record = _read_record(folder / "run.json")
    identity = {key: record[key] for key in ("game", "seed")}
    evals = folder / "evals.csv"
    if evals.exists() and evals.stat().st_size:
        curves = _read_evals(evals, still_written=record["status"] in ("running", "failed"))
    elif record["status"] == "finished":
        raise InputError(
            f"{evals} is missing or empty, though the run finished. Copy it in, or move the folder."
        )
    else:
        curves = {"step": np.empty(0), "score": np.empty(0)}
    return Run(
        str(folder),
        settings_of(record["config"]) | settings_of(identity),
        curves,
        status=record["status"],
        cause=cause_of(record),
        whole_config=True,
    )


def cause_of(record: dict[str, Any]) -> str:
    step = record.get("diverged_at")
    return str(record.get("error") or (f"at step {step}" if step else ""))


def _read_record(path: Path) -> dict[str, Any]:
    mend = "Restore the file, or move the run's folder away."
    try:
        record = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}). {mend}") from None
    if not isinstance(record, dict) or "format" not in record:
        raise InputError(f"{path} has no 'format', so the trainer did not write it. {mend}")
    check_format(record["format"], path)
    for key, kinds in {"status": str, "game": str, "seed": int | float | str, "config": dict}.items():
        if not isinstance(record.get(key), kinds) or record[key] == "":
            raise InputError(f"{path} has no valid {key!r}. {mend}")
    if record["status"] not in STATUSES:
        raise InputError(f"{path} has the unknown status {record['status']!r}. {mend}")
    return record


def _read_evals(path: Path, still_written: bool) -> dict[str, Floats]:
    text = read_text(path)
    if still_written:  # its last line may be half there
        text = text[: text.rfind("\n") + 1]
    if still_written and text.count("\n") < 2:
        return {"step": np.empty(0), "score": np.empty(0)}
    # The trainer's own spelling parses ten times faster this way. The Sheet takes the rest, and names faults.
    with suppress(pa.ArrowInvalid):
        table = pyarrow.csv.read_csv(pa.BufferReader(text.encode()), _ONE_THREAD, None, _AS_FLOATS)
        columns = {name: table[name].to_numpy() for name in _READ}
        if np.isfinite(columns["score"]).all() and (columns["step"] >= 0).all():
            return ordered_curves(columns)
    return ordered_curves(read_curves(Sheet(path, _READ), Options()))
