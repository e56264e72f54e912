"""The versions of the code that trains a run."""

import json
import platform
import subprocess
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from ablate.config import Config
from ablate.sources import package_versions


def provenance_of(config: Config) -> dict[str, Any]:
    """With the installed packages behind its game and its parts."""
    return provenance() | {"versions": provenance()["versions"] | package_versions(config)}


@cache
def provenance() -> dict[str, Any]:
    versions = {"python": platform.python_version()}
    for package in ("dqn-ablate", "torch", "numpy", "numba", "gymnasium", "ale-py", "minatar"):
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return {"versions": versions, "git_commit": _git_commit()}


def _git_commit() -> str | None:
    """Of ablate's own code: the checkout's, or the one that pip installed from."""
    checkout = Path(__file__).parents[2]
    with suppress(OSError, subprocess.CalledProcessError, metadata.PackageNotFoundError):
        if (checkout / ".git").exists() and (checkout / "conf").is_dir():
            command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
            return subprocess.check_output(
                command, cwd=checkout, text=True, stderr=subprocess.DEVNULL
            ).strip()
        origin = json.loads(metadata.distribution("dqn-ablate").read_text("direct_url.json") or "{}")
        return origin.get("vcs_info", {}).get("commit_id")
    return None


def versions_seen(run: dict[str, Any]) -> list[dict[str, Any]]:
    """Runs from before `versions_seen` have only their latest."""
    return run.get("versions_seen") or [{key: run.get(key) for key in ("versions", "git_commit")}]
