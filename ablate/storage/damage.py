"""Noticing that a finished run's files have since been cut, as by a copy that was broken off."""

import zipfile
from pathlib import Path
from typing import Any

RESULTS = ("evals.csv", "train.csv", "model.pt")


def sizes_in(folder: Path) -> dict[str, int]:
    return {name: (folder / name).stat().st_size for name in RESULTS if (folder / name).exists()}


def damage_in(folder: Path, run: dict[str, Any]) -> str | None:
    """People delete models to save space, and training again would overwrite good scores: that is no damage."""
    sizes = sizes_in(folder)
    for name in RESULTS:
        if name not in sizes:
            if name != "model.pt":
                return f"{name} is missing."
        elif sizes[name] < run["files"].get(name, 0) if run.get("files") else _looks_cut(folder / name, run):
            return f"{name} is cut short."
    return None


def _looks_cut(path: Path, run: dict[str, Any]) -> bool:
    """For runs from before sizes were recorded."""
    if path.suffix == ".pt":
        return not zipfile.is_zipfile(path)
    content = path.read_bytes()
    if not content.endswith(b"\n"):
        return True
    return run["status"] == "finished" and not content.splitlines()[-1].startswith(b"%d," % run["step"])
