"""Run folders as the trainer writes them: run.json, with evals.csv or train.csv."""

import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from analysis.model.errors import InputError
from analysis.model.options import Options
from analysis.model.runs import CURVES, STATUSES, Run, ordered_curves
from analysis.model.settings import as_number, settings_of
from analysis.readers.columns import read_curves
from analysis.readers.files import check_rows, read_json, read_text
from analysis.readers.provenance import add_provenance, cause_of, check_format
from analysis.readers.reading import Curves
from analysis.readers.sheet import Sheet

# How a run was carried out. Only here are these names known to mean that.
_RUNNING = {
    "out",
    "report",
    "device",
    "threads",
    "cuda_graph",
    "checkpoint",
    "wandb",
    "study",
    "tune",
    "until",
}


def read_run_folder(folder: Path, on_returns: bool = False) -> Run:
    record = _read_record(folder / "run.json")
    config = {key: value for key, value in record["config"].items() if key not in _RUNNING}
    settings = settings_of(config | {"game": record["game"], "seed": record["seed"]})
    tables = {"evals.csv": _read_table(folder / "evals.csv", "score")}
    if on_returns:
        tables["train.csv"] = _read_table(folder / "train.csv", "return")
        settings["scored_on"] = "training"
    curves = ordered_curves(tables["train.csv" if on_returns else "evals.csv"])
    if on_returns and np.isfinite(random := tables["evals.csv"].get("random_score", np.nan)).any():
        curves["random_score"] = np.where(np.arange(len(curves["step"])), np.nan, np.nanmax(random))
    run = Run(str(folder), settings, curves, record["status"], cause=cause_of(record))
    if run.status in ("finished", "diverged") and (damage := _damage(folder, record, settings, tables)):
        run.status, run.cause = "damaged", f"{damage}; train it again with the same command"
    return add_provenance(run, record | {"versions": record.get("versions_seen") or [_latest(record)]}, "")


def _latest(record: dict[str, Any]) -> dict[str, Any]:
    return {key: record.get(key) for key in ("versions", "git_commit")}


def _read_record(path: Path) -> dict[str, Any]:
    mend = "Restore the file, or move the run's folder away."
    record = read_json(path, mend)
    if not isinstance(record, dict) or "format" not in record:
        raise InputError(f"{path} has no 'format', so the trainer did not write it. {mend}")
    check_format(record["format"], path)
    for key, kinds in {"status": str, "game": str, "seed": int | float | str, "config": dict}.items():
        if not isinstance(record.get(key), kinds) or record[key] == "":
            raise InputError(f"{path} has no valid {key!r}. {mend}")
    if record["status"] not in STATUSES:
        raise InputError(f"{path} has the unknown status {record['status']!r}. {mend}")
    return record


def _read_table(path: Path, score: str) -> Curves:
    """Its whole rows. The last may be half there, if the run is live or the file was cut."""
    header, *lines = (read_text(path) if path.exists() else "").split("\n")
    if not lines or (len(lines) == 1 and lines[0].count(",") < header.count(",")):  # no row is whole
        return {"step": np.empty(0), "score": np.empty(0)}
    check_rows(path, len(lines))
    # The trainer's own spelling parses ten times faster this way. The Sheet takes the rest, and names faults.
    with suppress(ValueError, KeyError):
        rows = [[float(cell) if cell else np.nan for cell in line.split(",")] for line in lines if line]
        table = dict(zip(header.split(","), np.array(rows).T, strict=True))
        if not np.isinf(table[score]).any() and (table["step"] >= 0).all():
            return {name: table[name] for name in ("step", *CURVES) if name in table} | {
                "score": table[score]
            }
    return read_curves(Sheet(path, ("step", score, *CURVES), may_be_cut=True), Options(score=score))


def _damage(folder: Path, record: dict[str, Any], settings: dict[str, str], tables: dict[str, Curves]) -> str:
    """Format 1 began without `files`, so the rows must also reach as far as the run did."""
    sizes = record["files"] if isinstance(record.get("files"), dict) else {}
    for name in ("evals.csv", "train.csv", "model.pt"):
        with suppress(FileNotFoundError):  # weights are often left behind when runs are copied
            size = (folder / name).stat().st_size
            if size < (as_number(str(sizes.get(name))) or 0):
                return f"{name} has {size:,} of its {sizes[name]:,} bytes"
            if name == "model.pt" and name not in sizes and not zipfile.is_zipfile(folder / name):
                return f"{name} is cut"
    end = as_number(str(record.get("step", settings.get("steps")))) or 0
    if record["status"] == "diverged":  # its rows end at the last evaluation before that
        every = as_number(settings.get("eval.every")) or np.inf
        end = (as_number(str(record.get("diverged_at"))) or 0) - every
    for name, columns in tables.items():
        if record["status"] == "diverged" and (name == "train.csv" or end < 0):
            continue
        if not len(columns["step"]):
            return f"{name} is missing or empty"
        if (reached := np.nanmax(columns["step"])) < end:
            return f"{name} ends at step {reached:,.0f}, before the run did"
    return ""
