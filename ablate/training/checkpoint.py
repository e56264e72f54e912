"""Saving and resuming. Each member has its own files, under `checkpoint/` in its folder.

A save adds one piece of the memory, with what is new since the last save, and then a state file that lists
the pieces it needs. The previous save is kept, so a cohort that dies half-way through one has another in common.
"""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ablate.config import Config
from ablate.errors import UsageError
from ablate.storage.archive import Damaged, read_archive, write_archive
from ablate.storage.identity import run_folder, settings_hash
from ablate.training.migration import from_format_1

if TYPE_CHECKING:
    from ablate.training.cohort import Cohort

FORMAT = 2


def _folder(member: Config) -> Path:
    return run_folder(member) / "checkpoint"


def _key(member: Config) -> str:
    return f"{settings_hash(member)}/{member.seed}"


def _piece_name(span: Sequence[int]) -> str:
    return f"memory-{span[0]}-{span[1]}.npz"


def _saves(member: Config) -> set[str]:
    return {path.name for path in _folder(member).glob("state-*.npz")}


def saved_step(member: Config) -> int:
    return max((int(name.split("-")[1]) for name in _saves(member)), default=0)


def _header(path: Path) -> dict[str, Any]:
    header = read_archive(path, "header")
    if header["format"] > FORMAT:
        raise UsageError(f"{path} was written by a newer ablate. Upgrade to resume it.")
    return header


def next_to_train(members: Sequence[Config]) -> tuple[list[Config], str | None]:
    """The members that can go on together from the latest save, and that save's name if there is one.

    Members come from different saves when a sweep has been split into other cohorts or given more seeds.
    """
    saves = {_key(member): _saves(member) for member in members}
    for name in sorted(set().union(*saves.values()), reverse=True):
        holders = [member for member in members if name in saves[_key(member)]]
        header = _header(_folder(holders[0]) / name)
        lacking = [saves[key] for key in header["cohort"] if key in saves and name not in saves[key]]
        # If those that lack it have the save before, the cohort died in this one. Otherwise theirs were lost.
        cut_short = any(header["previous"] in own if own else not header["previous"] for own in lacking)
        if not cut_short:
            return holders, name
    return list(members), None


def discard_damaged(damage: Damaged) -> str:
    """Remove the saves that need the damaged file, and say what happens next."""
    path = damage.path
    for state in list(path.parent.glob("state-*.npz")):
        try:
            usable = state != path and path.name not in map(_piece_name, _header(state)["pieces"])
        except Damaged:
            usable = False
        if not usable:
            state.unlink()
    origin = "the save before" if any(path.parent.glob("state-*.npz")) else "its start"
    return f"{path} is damaged or missing. That run goes on from {origin}."


def drop(member: Config) -> None:
    shutil.rmtree(_folder(member), ignore_errors=True)


class Checkpoints:
    def __init__(self, cohort: "Cohort") -> None:
        self._cohort = cohort
        self._name: str | None = None
        # Members that were saved in different cohorts have cut their memories at different steps.
        self._pieces: list[list[list[int]]] = [[] for _ in cohort.members]

    def save(self) -> None:
        cohort = self._cohort
        # Names sort in the order of time: a step's evaluation comes before the rest of that step.
        moment = f"evaluating-{cohort.evaluation.ticks:012}" if cohort.evaluation else "training"
        name = f"state-{cohort.step:013}-{moment}.npz"
        if name == self._name:
            return
        header = {"format": FORMAT, "cohort": list(map(_key, cohort.members)), "previous": self._name}
        pieces = []
        for index, member in enumerate(cohort.members):
            _folder(member).mkdir(exist_ok=True)
            pieces.append(self._save_memory(index))
            state = {"header": header | {"pieces": pieces[-1]}, "cohort": cohort.state(index)}
            write_archive(_folder(member) / name, state)
        for member, new, old in zip(cohort.members, pieces, self._pieces, strict=True):
            kept = {name, self._name, *map(_piece_name, new + old)}
            for path in list(_folder(member).iterdir()):
                # NFS shows a deleted file as .nfs123 while it is open, and refuses to delete that.
                if path.name not in kept and path.suffix in (".npz", ".partial"):
                    path.unlink()
        self._name, self._pieces = name, pieces

    def _save_memory(self, index: int) -> list[list[int]]:
        if self._cohort.step == self._cohort.config.steps:
            return []  # nothing more is learned
        memory = self._cohort.agent.memory
        pieces = [piece for piece in self._pieces[index] if piece[1] > memory.needed.start]
        if not pieces or pieces[-1][1] < memory.needed.stop:
            pieces.append([pieces[-1][1] - 1 if pieces else memory.needed.start, memory.needed.stop])
            path = _folder(self._cohort.members[index]) / _piece_name(pieces[-1])
            write_archive(path, memory.dump(index, range(*pieces[-1])))
        return pieces

    def resume(self, name: str | None) -> None:
        """From the save `name`, or from the start. Later saves are removed, as they are not of this course."""
        if name:
            for index, member in enumerate(self._cohort.members):
                saved = read_archive(_folder(member) / name)
                self._pieces[index] = saved["header"]["pieces"]
                for piece in self._pieces[index]:
                    self._cohort.agent.memory.load(index, read_archive(_folder(member) / _piece_name(piece)))
                if saved["header"]["format"] == 1:
                    from_format_1(saved["cohort"], member, self._cohort.games.spec)
                self._cohort.restore(index, saved["cohort"])
        for member in self._cohort.members:
            for later in (save for save in _saves(member) if save > (name or "")):
                (_folder(member) / later).unlink()
        self._name = name
