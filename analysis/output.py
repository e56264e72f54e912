"""Checks paths before any work, and writes files without ever replacing someone else's."""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from analysis.model.errors import InputError, listing
from analysis.model.options import DIAGNOSTICS, Options, PathArgument

MANIFEST = ".report-files.json"
FRAMES = (
    "cells",
    "effects",
    "seeds",
    "normalised",
    "aggregates",
    "improvement",
    "tuning",
    "problems",
    "diagnostics",
    "diagnostic_effects",
)
_FIGURES = (
    *("summary", "cells", "effects", "score", "q_mean", *DIAGNOSTICS, "normalised", "profile", "rates"),
    r"(response|tuning)-[\w.-]+",
)
_REPORT_FILES = re.compile(
    rf"report\.html|({'|'.join(FRAMES)})\.csv|(effects|comparisons|cells|hyperparameters)\.(md|tex)"
    rf"|table[34](_final|_auc)?\.(md|tex|csv)|figures/({'|'.join(_FIGURES)})\.(pdf|png)"
)


def check_inputs(inputs: Sequence[PathArgument], options: Options) -> list[Path]:
    if not inputs:
        raise InputError("Name at least one run folder, CSV file or W&B export.")
    paths = [Path(path).expanduser() for path in inputs]
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist. Name a run folder, a CSV file or a W&B export.")
        if not (path.is_file() or path.is_dir()):
            raise InputError(f"{path} is a pipe or a device. Save its contents to a file first.")
    if options.baselines and not Path(options.baselines).is_file():
        raise InputError(
            f"--baselines: {options.baselines} is no file. It needs the columns game, random, human."
        )
    return paths


def check_new_file(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError(f"{path} exists already. Choose another name, or delete it first.")
    _check_folder(path.parent)


def write_new_file(path: Path, content: bytes) -> None:
    check_new_file(path)
    _write_whole(path, content)


def _check_folder(folder: Path) -> None:
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"Cannot write into {folder}: {existing} is not a writable folder. Choose another.")


def _write_whole(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class ReportFolder:
    """Remembers what it wrote by checksum, so a file that someone added or edited is never replaced."""

    def __init__(self, path: Path) -> None:
        _check_folder(path / "figures")
        self.path = path
        self._written: set[str] = set()
        try:
            self._checksums = dict(json.loads((path / MANIFEST).read_bytes()))
        except FileNotFoundError, ValueError, TypeError:
            self._checksums = {}
        present = (
            file.relative_to(path).as_posix() for glob in ("*", "figures/*") for file in path.glob(glob)
        )
        self._earlier = sorted(filter(_REPORT_FILES.fullmatch, present))
        if foreign := [name for name in self._earlier if not self._is_ours(name)]:
            raise InputError(
                f"{path} holds {listing(foreign, 4)}, which the report did not make or which changed since. "
                "Move that away, or choose another --out."
            )

    def write(self, name: str, content: str | bytes) -> None:
        assert _REPORT_FILES.fullmatch(name), f"{name} was not checked before the work began"
        content = content.encode() if isinstance(content, str) else content
        # Both versions are recorded first, so that an interruption leaves nothing that looks foreign.
        earlier = [_checksum((self.path / name).read_bytes())] if name in self._earlier else []
        self._checksums[name] = [*earlier, _checksum(content)]
        _write_whole(self.path / MANIFEST, json.dumps(self._checksums, indent=1).encode())
        _write_whole(self.path / name, content)
        self._written.add(name)

    def remove_stale(self) -> None:
        """An earlier report's table or figure must not pass for this study's."""
        for name in set(self._earlier) - self._written:
            (self.path / name).unlink(missing_ok=True)

    def _is_ours(self, name: str) -> bool:
        file = self.path / name
        return (
            file.is_file()
            and not file.is_symlink()
            and _checksum(file.read_bytes()) in self._checksums.get(name, ())
        )


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
