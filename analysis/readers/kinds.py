"""Recognises a file by its name, and hands it to its reader."""

from pathlib import Path

from analysis.model.options import Options
from analysis.readers.files import UnknownKind
from analysis.readers.logs import dopamine, events, sb3
from analysis.readers.reading import Reading
from analysis.readers.tables import read_table

KINDS = (
    "The analysis reads run folders, CSV and Parquet tables, W&B exports, TensorBoard's event files, "
    "Stable-Baselines3's and dqn_zoo's logs, and Dopamine's JSON."
)


def is_log(path: Path) -> bool:
    """Whether its name says that a tool wrote it."""
    return "tfevents" in path.name or path.name.endswith(("monitor.csv", "progress.csv", "evaluations.npz"))


def is_table(path: Path) -> bool:
    """Whether it may hold results, for all that its name says."""
    suffix = path.suffix.lower()
    return path.is_file() and (
        suffix in (".csv", ".tsv", ".parquet") or (suffix == ".json" and dopamine.is_like(path))
    )


def read_file(path: Path, options: Options) -> Reading:
    suffix = path.suffix.lower()
    if "tfevents" in path.name:
        return events.read_events(path)
    if suffix == ".npz":
        return sb3.read_evaluations(path)
    if suffix == ".json":
        return dopamine.read_json_curves(path)
    if suffix not in (".csv", ".tsv", ".txt", ".parquet") and _is_binary(path):
        raise UnknownKind(
            f"{path} is a file of no known kind. {KINDS} Pickles are never loaded: they can run code."
        )
    return read_table(path, options)


def _is_binary(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(1024)
    return b"\0" in head or head.startswith(b"\x80")  # as a pickle does
