"""What a reader returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from analysis.model.runs import Floats, Run

Curves = dict[str, Floats]


@dataclass
class Log:
    """One run's file from another tool. What it shows is settled only beside the other logs."""

    path: Path
    tool: str
    series: dict[str, Curves]  # each metric's `step` and `score`, as logged; empty if it was not read
    settings: dict[str, str] = field(default_factory=dict)
    kind: str = "table"  # a run has one file of each kind at most
    has_config: bool = False  # its settings are the tool's own record of them
    status: str | None = None
    cause: str = ""
    started: float = 0.0  # Unix time
    stem: str = ""  # the part of its file's name that is about the run, where that is not all of it
    name: list[str] = field(default_factory=list)  # the parts of its path that give no setting


@dataclass
class Reading:
    runs: list[Run] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what the source has lost, and what had to be assumed
    logs: list[Log] = field(default_factory=list)
    heeded: set[str] = field(default_factory=set)  # the options that had a say
    saved_records: list[tuple[Path, str]] = field(default_factory=list)  # of studies, as their CSVs hold them

    @property
    def sources(self) -> list[Run | Log]:
        return [*self.runs, *self.logs]

    def __iadd__(self, other: Reading) -> Self:
        self.runs += other.runs
        self.notes += other.notes
        self.logs += other.logs
        self.saved_records += other.saved_records
        self.heeded |= other.heeded
        return self
