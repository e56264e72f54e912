"""Recognises files by their names, and hands each to its reader."""

from pathlib import Path

from analysis.model.errors import InputError, count, listing
from analysis.model.options import Options
from analysis.readers.files import UnknownKind, check_runs
from analysis.readers.logs import dopamine, events, sb3
from analysis.readers.reading import Reading
from analysis.readers.sources import Searched, Sources, inode_of
from analysis.readers.tables import read_table

_KINDS = (
    "The analysis reads run folders, CSV and Parquet tables, W&B exports, TensorBoard's event files, "
    "Stable-Baselines3's and dqn_zoo's logs, and Dopamine's JSON."
)
_TABLES = (".csv", ".tsv", ".parquet")


def read_files(sources: Sources, options: Options) -> Reading:
    reading = Reading()
    for frame in sources.frames:
        reading += read_table(frame, options)
    for path in sources.files.values():
        reading += _read_file(path, options)
        check_runs(len(reading.runs))
    seen: set[object] = {*sources.files}
    for found in sources.searched:
        reading += _read_found(found, seen, options)
    return reading


def _read_found(found: Searched, seen: set[object], options: Options) -> Reading:
    reading, unknown, left = Reading(), [], []
    has_ours = bool(found.folders or found.records)
    results = [path for path in found.files if (_is_log(path) or _is_table(path)) and path.is_file()]
    for path in results:
        if (inode := inode_of(path)) in seen:
            continue
        if has_ours and not _is_log(path):  # more likely saved from these runs than meant to join them
            left.append(path)
            continue
        seen.add(inode)
        try:
            reading += _read_file(path, options)
        except UnknownKind:
            unknown.append(path)
        check_runs(len(reading.runs))
    if len(unknown) == len(results) and not has_ours:
        names = listing((path.name for path in unknown or found.files), 4)
        others = f"Of no known kind: {names}. " if names else ""
        raise InputError(f"{found.root} holds no run.json and no other results. {others}{_KINDS}")
    if unknown:
        reading.notes.append(
            f"Passed over {count(len(unknown), 'file')} of no known kind: {listing(unknown, 3)}."
        )
    if left:
        reading.notes.append(
            f"Not read, as tables beside run folders count only if named: {listing(left, 3)}."
        )
    return reading


def _is_log(path: Path) -> bool:
    return "tfevents" in path.name or path.name.endswith(("monitor.csv", "progress.csv", "evaluations.npz"))


def _is_table(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix in _TABLES or (suffix == ".json" and path.is_file() and dopamine.is_like(path))


def _read_file(path: Path, options: Options) -> Reading:
    suffix = path.suffix.lower()
    if "tfevents" in path.name:
        return events.read_events(path)
    if suffix == ".npz":
        return sb3.read_evaluations(path)
    if suffix == ".json":
        return dopamine.read_json_curves(path)
    if suffix not in (*_TABLES, ".txt") and _is_binary(path):
        raise UnknownKind(
            f"{path} is a file of no known kind. {_KINDS} Pickles are never loaded: they run code."
        )
    return read_table(path, options)


def _is_binary(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(1024)
    return b"\0" in head or head.startswith(b"\x80")  # as a pickle does
