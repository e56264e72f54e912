"""What a command means: its runs, and what is to be made of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ablate.config import Config
from ablate.storage.studies import folders_from
from ablate.sweeps.question import Question
from ablate.sweeps.search import Search

Jobs = Sequence[list[Config]]  # each a cohort


@dataclass(frozen=True)
class Study:
    name: str | None  # a plain sweep has none, and leaves no record
    command: str
    jobs: list[list[Config]]  # as they were written; with a search, the search's
    factors: list[str]
    tuned: list[str]
    question: Question
    search: Search | None
    narrowed: dict[str, list]  # see `write_study`
    report: Path | None

    @property
    def out(self) -> Path:
        return Path(self.jobs[0][0].out).expanduser()

    @property
    def has_stages(self) -> bool:
        return bool(self.search or self.question.until)

    @property
    def source(self) -> Path:
        """What its report reads."""
        return self.out / f"{self.name}.study.json" if self.name else self.out

    def entries(self, jobs: Jobs) -> dict[str, Any]:
        """Of its record, when it measures `jobs`."""
        return {
            "name": self.name,
            "command": self.command,
            "runs": folders_from(self.out, (member for job in jobs for member in job)),
            "factors": self.factors,
            "tuned": self.tuned,
            "options": self.question.options.model_dump(exclude_unset=True),
        }
