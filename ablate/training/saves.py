"""A run's saves as they lie under `checkpoint/` in its folder, and which to go on from."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ablate.config import Config
from ablate.errors import UsageError
from ablate.sources import game_versions
from ablate.storage.archive import Damaged, read_archive
from ablate.storage.identity import run_folder, settings_hash

FORMAT = 2


def folder_of(member: Config) -> Path:
    return run_folder(member) / "checkpoint"


def key_of(member: Config) -> str:
    return f"{settings_hash(member)}/{member.seed}"


def state_name(step: int, moment: str) -> str:
    """Names sort in the order of time: within a step `evaluating-TICK`, then `training`, then `whole`."""
    return f"state-{step:013}-{moment}.npz"


def piece_name(span: Sequence[int]) -> str:
    return f"memory-{span[0]}-{span[1]}.npz"


def names_of(member: Config) -> set[str]:
    return {path.name for path in folder_of(member).glob("state-*.npz")}


def step_of(name: str) -> int:
    return int(name.split("-")[1])


def saved_step(member: Config) -> int:
    return max(map(step_of, names_of(member)), default=0)


def kept_path(member: Config) -> Path:
    """The save of a finished run that a longer one can go on from."""
    return folder_of(member) / state_name(member.steps, "whole")


def is_kept(member: Config) -> bool:
    return kept_path(member).exists()


def is_a_shorter_runs(name: str | None, member: Config) -> bool:
    return name is not None and name.endswith("-whole.npz") and step_of(name) < member.steps


def header(path: Path) -> dict[str, Any]:
    found = read_archive(path, "header")
    if found["format"] > FORMAT:
        raise UsageError(f"{path} was written by a newer ablate. Upgrade to resume it.")
    return found


def changed_packages(member: Config, header: dict[str, Any]) -> str | None:
    now = game_versions(member)
    for package, then in header.get("game_versions", {}).items():
        if now.get(package, then) != then:
            return f"{member.game} was played with {package} {then}, and {now[package]} is installed now."
    return None


def next_to_train(members: Sequence[Config]) -> tuple[list[Config], str | None]:
    """The members that can go on together from the latest save, and that save's name if there is one.

    Members come from different saves when a sweep has been split into other cohorts or given more seeds.
    """
    saves = {key_of(member): names_of(member) for member in members}
    for name in sorted(set().union(*saves.values()), reverse=True):
        holders = [member for member in members if name in saves[key_of(member)]]
        saved = header(folder_of(holders[0]) / name)
        lacking = [saves[key] for key in saved["cohort"] if key in saves and name not in saves[key]]
        # If those that lack it have the save before, the cohort died in this one. Otherwise theirs were lost.
        cut_short = any(saved["previous"] in own if own else not saved["previous"] for own in lacking)
        if not cut_short:
            return holders, name
    return list(members), None


def discard_damaged(damage: Damaged) -> str:
    """Remove the saves that need the damaged file, and say what happens next."""
    path = damage.path
    for state in list(path.parent.glob("state-*.npz")):
        try:
            usable = state != path and path.name not in map(piece_name, header(state)["pieces"])
        except Damaged:
            usable = False
        if not usable:
            state.unlink()
    origin = "the save before" if any(path.parent.glob("state-*.npz")) else "its start"
    return f"{path} is damaged or missing. That run goes on from {origin}."


def drop(member: Config) -> None:
    shutil.rmtree(folder_of(member), ignore_errors=True)


def tidy(member: Config) -> None:
    """For a run that has ended: remove its saves, unless it keeps its last."""
    if member.checkpoint.keep is False or not is_kept(member):
        drop(member)
