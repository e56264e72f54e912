"""What a user can say about their input. Imports nothing heavy, so that mistakes are reported at once."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike

from analysis.errors import InputError

MEASURES = ("best", "final", "auc")
DIAGNOSTICS = {
    "overestimation": "Predicted Q minus the return that followed",
    "target_drift": "Move of held-out labels per update",
    "batch_similarity": "Similarity of a batch's states",
    "sample_age": "Age of the samples (steps)",
    "q_error": "Error against the exact Q*",
}
MAX_FILE_BYTES = 256 * 2**20
MAX_ROWS = 5_000_000
MAX_RUNS = 50_000
MAX_CELLS_PER_GAME = 256

PathArgument = str | PathLike[str]


@dataclass(frozen=True)
class Options:
    """The command's flags. `analysis.load` takes the same names as keywords."""

    score: str = "score"
    step: str | None = None
    seed: str | None = None
    game: str | None = None
    lr: str | None = None
    factors: Sequence[str] = ()
    ignore: Sequence[str] = ()
    name_pattern: str | None = None
    env: str | None = None
    decimal: str | None = None
    reference: Mapping[str, object] = field(default_factory=dict)
    baselines: PathArgument | None = None

    def __post_init__(self) -> None:
        for name in ("factors", "ignore"):
            if isinstance(getattr(self, name), str):
                object.__setattr__(self, name, (getattr(self, name),))
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal is '.' or ',', not {self.decimal!r}.")
        if self.name_pattern is not None:
            example = r"'(?P<game>\w+)-(?P<replay>on|off)-(?P<seed>\d+)'"
            try:
                groups = re.compile(self.name_pattern).groupindex
            except re.error as error:
                raise InputError(
                    f"--name-pattern is no regular expression ({error}). Try {example}."
                ) from None
            if not groups:
                raise InputError(f"--name-pattern needs named groups, as in {example}.")

    @property
    def factor_columns(self) -> dict[str, str]:
        """Our name for each factor that the user named, and the input's name for it."""
        pairs = (factor.partition("=") for factor in self.factors)
        return {ours: theirs or ours for ours, _, theirs in pairs}

    @property
    def named_columns(self) -> dict[str, str]:
        """Our name and the input's for every setting that a flag names."""
        roles = {"seed": self.seed, "game": self.game, "lr": self.lr}
        return {ours: theirs for ours, theirs in roles.items() if theirs} | self.factor_columns
