"""Studies' records, NAME.study.json: which run folders count, and which record the report follows."""

from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, Self

from analysis.model.errors import InputError, count
from analysis.model.records import Baseline, Record, Search
from analysis.model.runs import Run
from analysis.model.settings import key_name, settings_of
from analysis.readers.files import read_json
from analysis.readers.provenance import check_format
from analysis.readers.sources import RECORD_SUFFIX, Inode, Sources, inode_of

_MEND = "Launch the study again, which rewrites it, or delete it."
_LEVELS_TO_OUT = 3  # OUT/game/cell/seed


class StoredStudy:
    def __init__(self, path: Path, stored: Any, mend: str = _MEND) -> None:
        self.path, self._mend = path, mend
        if not isinstance(stored, dict) or not {"format", "runs"} <= stored.keys():
            raise InputError(f"{path} is no study's record: it lacks 'format' or 'runs'. {mend}")
        check_format(stored["format"], path)
        self._stored, self._search = stored, self._entry(stored, "search", dict)
        self.name = str(stored.get("name") or path.name.removesuffix(RECORD_SUFFIX))
        self.options = self._entry(stored, "options", dict)
        self.baselines: dict[str, Baseline] = {}
        self.over = self._keys(self._search, "over")
        self.runs, self._absent = self._folders(stored, "runs")
        self.tuning, self.superseded = (
            self._folders(self._search, "runs")[0],
            self._folders(stored, "superseded")[0],
        )

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(path, read_json(path, _MEND))

    def record(self, tuning_runs: list[Run]) -> Record:
        winners = [
            {**winner, **{part: settings_of(self._entry(winner, part, dict)) for part in ("cell", "chosen")}}
            for winner in self._entry(self._search, "winners", list, of=dict)
        ]
        search = Search(self.over, str(self._search.get("measure", "auc")), tuning_runs, winners)
        return Record(
            self.name,
            str(self._stored.get("command", "")),
            self._keys(self._stored, "factors"),
            self._keys(self._stored, "tuned"),
            self._absent,
            search if self._search else None,
            self._entry(self._stored, "until", dict) or None,
            self.options,
            self.baselines,
        )

    def _entry(self, entries: dict[str, Any], name: str, kind: type[list | dict], of: type = str) -> Any:
        entry = entries.get(name) or kind()
        if not isinstance(entry, kind) or not all(isinstance(item, of) for item in entry):
            raise InputError(f"{self.path} has no valid {name!r}. {self._mend}")
        return entry

    def _keys(self, entries: dict[str, Any], name: str) -> tuple[str, ...]:
        return tuple(map(key_name, self._entry(entries, name, list)))

    def _folders(self, entries: dict[str, Any], name: str) -> tuple[dict[Inode, Path], tuple[str, ...]]:
        """Those whose run has started, and the others."""
        started, absent = {}, []
        for folder in (self.path.parent / relative for relative in self._entry(entries, name, list)):
            if (inode := inode_of(folder)) and (folder / "run.json").exists():
                started[inode] = folder
            else:
                absent.append(str(folder))
        return started, tuple(absent)


@dataclass
class Selection:
    folders: dict[Inode, Path] = field(default_factory=dict)
    # Each run that a study measures, and the settings that a search chose for it.
    measured: dict[Inode, frozenset[str]] = field(default_factory=dict)
    followed: StoredStudy | None = None
    passed_over: list[StoredStudy] = field(default_factory=list)  # as not exactly one has all the runs
    notes: list[str] = field(default_factory=list)


def select_runs(sources: Sources) -> Selection:
    """A record that is named gives exactly its runs. Records in or above a folder say which of its runs are stale."""
    named = [StoredStudy.read(path) for path in sources.records.values()]
    inside = {inode_of(path): path for found in sources.searched for path in found.records}
    above = {
        inode_of(path): path for found in sources.searched if found.folders for path in _above(found.root)
    }
    others = {
        inode: StoredStudy.read(path)
        for inode, path in (above | inside).items()
        if inode not in sources.records
    }
    studies = [*named, *others.values()]
    meant = {inode for study in studies for inode in study.runs}
    superseded = {inode for study in studies for inode in study.superseded} - meant
    tuning = {inode for study in studies for inode in study.tuning} - meant

    selection = Selection({inode: folder for study in named for inode, folder in study.runs.items()})
    for found in sources.searched:
        current = {
            i: folder for i, folder in found.folders.items() if i not in superseded and i not in tuning
        }
        if not current and not found.records:  # whoever names only such runs wants to see them
            current = found.folders
        if stale := len(superseded & (found.folders.keys() - current.keys())):
            selection.notes.append(
                f"{found.root}: left out {count(stale, 'run')} that their study no longer names."
            )
        selection.folders = current | selection.folders
    for study in sorted(studies, key=lambda study: (len(study.over), study.name)):
        selection.measured |= dict.fromkeys(study.runs, frozenset(study.over))

    offered = named or [study for inode, study in others.items() if inode in inside]
    covering = [study for study in offered if selection.folders.keys() <= study.runs.keys()]
    if len(covering) == 1:
        selection.followed = covering[0]
    else:
        selection.passed_over = offered
    return selection


def _above(folder: Path) -> list[Path]:
    parents = islice(folder.resolve().parents, _LEVELS_TO_OUT)
    return [path for parent in parents for path in sorted(parent.glob(f"*{RECORD_SUFFIX}"))]
