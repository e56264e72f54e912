"""A study's record, OUT/NAME.study.json: which runs it means, and what it asks of them."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ablate.config import Config
from ablate.errors import UsageError
from ablate.storage.files import replacing
from ablate.storage.identity import flatten, run_folder
from ablate.storage.records import FORMAT, read_run


def folders_from(out: Path, members: Iterable[Config]) -> list[str]:
    return [Path(os.path.relpath(run_folder(member), out)).as_posix() for member in members]


def write_study(path: Path, entries: dict[str, Any], narrowed: Mapping[str, list]) -> None:
    """`narrowed` has the values of the study's own axes that the command line chose.

    `study=table3 game=pong` does not outdate the other games' runs. They are kept as `earlier`, to be judged
    again when the study is next launched.
    """
    old = _read(path)
    meant = {*entries["runs"], *_tuning_runs(entries)}
    measured = [run for key in ("runs", "earlier") for run in old.get(key, []) if run not in meant]
    earlier = {run for run in measured if narrowed and _lies_outside(path.parent / run, narrowed)}
    superseded = {*old.get("superseded", []), *measured, *_tuning_runs(old)} - meant - earlier
    record = {"format": FORMAT, **entries, "superseded": sorted(superseded), "earlier": sorted(earlier)}
    if record != old:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path, shared=True) as file:
            file.write(json.dumps(record, indent=1).encode())


def _read(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
        is_newer = record["format"] > FORMAT
    except FileNotFoundError, ValueError, KeyError, TypeError:
        return {}  # the study's file says again what a damaged record held
    if is_newer:
        raise UsageError(f"{path} was written by a newer ablate. Upgrade to go on with that study.")
    return record


def _tuning_runs(record: dict[str, Any]) -> list[str]:
    return record.get("search", {}).get("runs", [])


def _lies_outside(folder: Path, narrowed: Mapping[str, list]) -> bool:
    with suppress(UsageError):
        if run := read_run(folder):
            settings = flatten(run["config"])
            return any(settings.get(key, values[0]) not in values for key, values in narrowed.items())
    return True
