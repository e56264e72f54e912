"""Finds what the inputs hold: run folders, studies' records and other files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from analysis.model.errors import InputError
from analysis.model.options import PathArgument
from analysis.readers.files import check_runs

RECORD_SUFFIX = ".study.json"
Inode = tuple[int, int]  # one file or folder, by whatever path


@dataclass
class Sources:
    records: dict[Inode, Path] = field(default_factory=dict)  # named as inputs
    files: dict[Inode, Path] = field(default_factory=dict)  # likewise
    frames: list[pd.DataFrame] = field(default_factory=list)
    searched: list[Searched] = field(default_factory=list)


@dataclass
class Searched:
    """What lies in a folder that was named as an input."""

    root: Path
    folders: dict[Inode, Path] = field(default_factory=dict)
    records: list[Path] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)


def inode_of(path: Path) -> Inode | None:
    try:
        status = path.stat()
    except OSError, ValueError:
        return None
    return status.st_dev, status.st_ino


def find_sources(inputs: Sequence[PathArgument | pd.DataFrame]) -> Sources:
    if not len(inputs):
        raise InputError("Name at least one folder or file of results.")
    sources = Sources(frames=[given for given in inputs if isinstance(given, pd.DataFrame)])
    paths = [given for given in inputs if not isinstance(given, pd.DataFrame)]
    if strange := [given for given in paths if not isinstance(given, str | os.PathLike)]:
        raise InputError(
            f"An input is a path or a DataFrame, not a {type(strange[0]).__name__}. Unpack a list with *."
        )
    for path in sorted({Path(given).expanduser() for given in paths}):
        inode = inode_of(path)
        if inode is None:
            raise InputError(f"{path} does not exist. Name a folder or a file of results.")
        if path.name in ("run.json", "evals.csv", "train.csv") and path.with_name("run.json").exists():
            sources.searched.append(_search(path.parent))
        elif path.is_dir():
            sources.searched.append(_search(path))
        elif path.is_file():
            (sources.records if path.name.endswith(RECORD_SUFFIX) else sources.files).setdefault(inode, path)
        else:
            raise InputError(f"{path} is a pipe or a device. Save its contents to a file first.")
    return sources


def _search(root: Path) -> Searched:
    found, seen = Searched(root), set()
    for name, children, files in os.walk(root, followlinks=True):
        folder = Path(name)
        inode = inode_of(folder)
        if inode is None or inode in seen:  # a link led back to a folder already read
            children.clear()
            continue
        seen.add(inode)
        children[:] = [] if "run.json" in files else sorted(c for c in children if not c.startswith("."))
        if "run.json" in files:
            found.folders[inode] = folder
        elif ".report-files.json" not in files:  # a report's tables are no input
            for path in (folder / file for file in sorted(files) if not file.startswith(".")):
                (found.records if path.name.endswith(RECORD_SUFFIX) else found.files).append(path)
        check_runs(len(found.folders))
    return found
