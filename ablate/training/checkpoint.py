"""Saving and resuming a cohort. Each member has its own files.

A save adds one piece of the memory, with what is new since the last save, and then a state file that lists
the pieces it needs. The previous save is kept, so a cohort that dies half-way through one has another in common.
"""

from collections.abc import Collection

from ablate.config import Config
from ablate.envs.game import GameChanged
from ablate.sources import game_versions
from ablate.storage.archive import read_archive, write_archive
from ablate.training import keeping, saves
from ablate.training.cohort import Cohort
from ablate.training.migration import from_format_1


class Checkpoints:
    def __init__(self, cohort: Cohort) -> None:
        self._cohort = cohort
        self._name: str | None = None
        # Members that were saved in different cohorts have cut their memories at different steps.
        self._pieces: list[list[list[int]]] = [[] for _ in cohort.members]
        self._keeps = keeping.may_keep(cohort.config, cohort.games.spec)

    def save(self) -> None:
        evaluation = self._cohort.evaluation
        self._save(f"evaluating-{evaluation.ticks:012}" if evaluation else "training")

    def save_last(self) -> None:
        """Once training has ended. Each member's `saves.tidy` must follow its final files."""
        cohort = self._cohort
        if self._keeps and cohort.alive.any() and cohort.log.is_whole:
            self._save("whole")
            for index in range(len(cohort.members)):
                if index not in cohort.failures:
                    self._keep(index)
        elif len(cohort.members) > 1:
            self.save()  # should this process die among the last files, the rest have no arithmetic left

    def _save(self, moment: str) -> None:
        cohort = self._cohort
        if (name := saves.state_name(cohort.step, moment)) <= (self._name or ""):
            return
        # A failed member's earlier saves are where it will go on from.
        members = {n: member for n, member in enumerate(cohort.members) if n not in cohort.failures}
        header = {
            "format": saves.FORMAT,
            "cohort": list(map(saves.key_of, members.values())),
            "previous": self._name,
            "game_versions": game_versions(cohort.config),
        }
        pieces = list(self._pieces)
        for index, member in members.items():
            saves.folder_of(member).mkdir(exist_ok=True)
            pieces[index] = self._save_memory(index)
            state = {"header": header | {"pieces": pieces[index]}, "cohort": cohort.state(index)}
            write_archive(saves.folder_of(member) / name, state)
        for index, member in members.items():
            _prune(member, {name, self._name, *map(saves.piece_name, pieces[index] + self._pieces[index])})
        self._name, self._pieces = name, pieces

    def _save_memory(self, index: int) -> list[list[int]]:
        if self._cohort.step == self._cohort.config.steps and not self._keeps:
            return []  # nothing more is learned
        memory = self._cohort.agent.memory
        pieces = [piece for piece in self._pieces[index] if piece[1] > memory.needed.start]
        if not pieces or pieces[-1][1] < memory.needed.stop:
            pieces.append([pieces[-1][1] - 1 if pieces else memory.needed.start, memory.needed.stop])
            path = saves.folder_of(self._cohort.members[index]) / saves.piece_name(pieces[-1])
            write_archive(path, memory.dump(index, range(*pieces[-1])))
        return pieces

    def _keep(self, index: int) -> None:
        member = self._cohort.members[index]
        pieces = [saves.folder_of(member) / saves.piece_name(piece) for piece in self._pieces[index]]
        _prune(member, {self._name, *(path.name for path in pieces)})
        least, most = keeping.WORTH_COMPRESSING
        if least < sum(path.stat().st_size for path in pieces) < most:
            for path in pieces:
                keeping.compress(path)
        state = saves.kept_path(member)
        size = sum(path.stat().st_size for path in (*pieces, state))
        is_too_large = member.checkpoint.keep == "auto" and size > keeping.SMALL_BYTES
        if is_too_large or self._cohort.records[index].diverged_at is not None:
            state.rename(state.with_name(saves.state_name(member.steps, "training")))

    def resume(self, name: str | None) -> None:
        """From the save `name`, or from the start. Later saves are removed, as they are not of this course."""
        if name:
            for index, member in enumerate(self._cohort.members):
                self._restore(index, member, name)
        for member in self._cohort.members:
            for later in (save for save in saves.names_of(member) if save > (name or "")):
                (saves.folder_of(member) / later).unlink()
        self._name = name

    def _restore(self, index: int, member: Config, name: str) -> None:
        folder = saves.folder_of(member)
        saved = read_archive(folder / name)
        if change := saves.changed_packages(member, saved["header"]):
            raise GameChanged(f"{change} To resume, install that version again; or delete the run's folder.")
        self._pieces[index] = saved["header"]["pieces"]
        self._keeps &= bool(self._pieces[index])  # a save at the last step may have left the memory out
        for piece in self._pieces[index]:
            self._cohort.agent.memory.load(index, read_archive(folder / saves.piece_name(piece)))
        if saved["header"]["format"] == 1:
            from_format_1(saved["cohort"], member, self._cohort.games.spec)
        self._cohort.restore(index, saved["cohort"])


def _prune(member: Config, needed: Collection[str | None]) -> None:
    for path in list(saves.folder_of(member).iterdir()):
        # NFS shows a deleted file as .nfs123 while it is open, and refuses to delete that.
        if path.name not in needed and path.suffix in (".npz", ".partial"):
            path.unlink()
