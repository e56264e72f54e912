"""Going on from a finished run that differs only in having fewer steps. Nothing in that run's folder is changed."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from ablate.config import Config
from ablate.errors import UsageError
from ablate.storage.archive import Damaged
from ablate.storage.files import replacing
from ablate.storage.identity import run_folder
from ablate.storage.records import DONE, read_run
from ablate.training import saves

_steps_of_cells: dict[Path, int] = {}


def first_steps(members: Sequence[Config]) -> list[int]:
    """From where each would be trained now."""
    return [
        max([saves.saved_step(member), *(run.steps for run in shorter if not _obstacle(member, run))])
        for member, shorter in _with_shorter_runs(members)
    ]


def take_over(members: Sequence[Config]) -> list[str]:
    """Copy the longest shorter run's last save to each member that it is ahead of. Returns why some start afresh."""
    reasons = []
    for member, shorter in _with_shorter_runs(members):
        if not (ahead := [run for run in shorter if run.steps > saves.saved_step(member)]):
            continue
        obstacles = {run.steps: _obstacle(member, run) for run in ahead}
        if usable := [run for run in ahead if not obstacles[run.steps]]:
            _copy_save(usable[0], member)
        elif not saves.saved_step(member):
            reasons.append(
                f"starting afresh, not from the run of {ahead[0].steps:,} steps: {obstacles[ahead[0].steps]}"
            )
    return list(dict.fromkeys(reasons))


def _with_shorter_runs(members: Sequence[Config]) -> Iterator[tuple[Config, list[Config]]]:
    """Those that have ended, the longest first."""
    lengths_in = cache(_lengths_in)
    for member in members:
        cell = run_folder(member).parent
        fewer = [
            steps for steps in lengths_in(cell.parent, cell.name.rpartition("_")[0]) if steps < member.steps
        ]
        runs = (member.model_copy(update={"steps": steps}) for steps in fewer)
        yield member, [run for run in runs if _status(run) in DONE]


def _lengths_in(game: Path, stem: str) -> list[int]:
    """The `steps` of the cells whose names are `stem` and a hash."""
    lengths = set()
    for other in game.glob(f"{stem}_*"):
        if other not in _steps_of_cells and (steps := _steps_in(other.glob("seed-*"))):
            _steps_of_cells[other] = steps
        lengths.add(_steps_of_cells.get(other, 0))
    return sorted(lengths - {0}, reverse=True)


def _steps_in(folders: Iterable[Path]) -> int | None:
    for folder in folders:
        with suppress(UsageError, KeyError, TypeError):  # another run's damage is no reason to stop this one
            if run := read_run(folder):
                return int(run["config"]["steps"])
    return None


def _status(run: Config) -> str | None:
    with suppress(UsageError):
        return (read_run(run_folder(run)) or {}).get("status")
    return None


def _obstacle(member: Config, shorter: Config) -> str | None:
    if member.lr_schedule == "linear":
        return "with lr_schedule=linear the learning rate depends on steps."
    if member.schedules_depend_on_steps:
        return "with replay=prioritized the importance weights depend on steps."
    if member.replay.name == "prioritized" and member.transitions_kept != shorter.transitions_kept:
        return "replay=prioritized draws in another way from a replay that was never filled."
    if _status(shorter) == "diverged":
        return "it diverged."
    if not saves.is_kept(shorter):
        return "it kept no checkpoint. checkpoint.keep=true keeps one of any size."
    try:
        return saves.changed_packages(member, saves.header(saves.kept_path(shorter)))
    except Damaged:
        return "its checkpoint is damaged."


def _copy_save(shorter: Config, member: Config) -> None:
    saves.drop(member)
    saves.folder_of(member).mkdir(exist_ok=True)
    state = saves.kept_path(shorter)
    for path in (*state.parent.glob("memory-*.npz"), state):  # the state last: it is what makes a save count
        with path.open("rb") as source, replacing(saves.folder_of(member) / path.name) as copy:
            shutil.copyfileobj(source, copy)
