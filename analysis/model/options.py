"""What a user can say about their input. Imports nothing heavy, so that mistakes are reported at once."""

# ruff: noqa: RUF009 (`_option` and `_name` return dataclass fields)
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from os import PathLike
from typing import Any

from analysis.model.errors import InputError, nearest

MEASURES = ("best", "final", "auc")
DIAGNOSTICS = {
    "overestimation": "Predicted Q minus the return that followed",
    "target_drift": "Change of the TD targets per update",
    "batch_similarity": "Similarity of a batch's states",
    "sample_age": "Age of the samples (steps)",
    "q_error": "Error against the exact Q*",
    "edge_mass": "Probability on the outermost atoms",
}
MAX_FILE_BYTES = 256 * 2**20
MAX_ROWS = 5_000_000
MAX_RUNS = 50_000
MAX_CELLS_PER_GAME = 256

PathArgument = str | PathLike[str]


def _option(metavar: str, help: str, default: object = None, foreign: bool = False) -> Any:
    """A default of () makes a flag that may repeat, and False one without a value."""
    return field(default=default, metadata={"metavar": metavar, "help": help, "foreign": foreign})


def _name(metavar: str, help: str, default: object = None) -> Any:
    return _option(metavar, help, default, foreign=True)


@dataclass(frozen=True)
class Options:
    """Each is a flag of the command, a keyword of `analysis.load` and a key of a study's file."""

    where: Sequence[str] = _option("KEY=A,B", "keep only those runs", ())
    compare: Sequence[str] = _option("'A vs B'", "a primary comparison, as in 'target=off vs target=on'", ())
    margin: float | None = _option("X", "a difference smaller than this is none")
    tune: Sequence[str] = _option("KEY", "choose this setting for each cell, as lr is chosen", ())
    labels: PathArgument | Mapping[str, Any] | None = _option(
        "FILE", "YAML: names and order of what is shown"
    )
    measure: str = _option("NAME", "of tables and figures: final (default), auc or best", "final")
    lower_is_better: bool = _option("", "the score is a cost", False)
    partial: bool = _option("", "draw the curves so far, of unfinished runs too, with no findings", False)
    reference: Sequence[str] = _option("FACTOR=LEVEL", "the level that the full agent has", ())
    baselines: PathArgument | None = _option("FILE", "CSV of game, random, human, for games not the paper's")

    score: str = _name("NAME", "the metric to analyse (default: score)", "score")
    step: str | None = _name("NAME", "the column that holds the agent step")
    seed: str | None = _name("NAME", "the column or setting that holds the seed")
    game: str | None = _name("NAME", "the column or setting that holds the game")
    lr: str | None = _name("NAME", "the column or setting that holds the learning rate")
    factor: Sequence[str] = _name("[OURS=]NAME", "a setting to compare, as in replay=use_buffer", ())
    ignore: Sequence[str] = _name("PATTERN", "settings that are no factors, as in 'log.*'", ())
    name_pattern: str | None = _name("REGEX", "named groups that read settings from names of runs")
    env: str | None = _name("NAME", "the environment of runs that name none, as in minatar")
    decimal: str | None = _name("MARK", "'.' or ',', for files whose numbers could mean either")

    given: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)  # what the user said

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Options:
        """One text serves as a list of one, and a mapping as a list of KEY=VALUE."""
        defaults = {option.name: option.default for option in fields(cls) if option.metadata}
        given: dict[str, Any] = {}
        for keyword, value in keywords.items():
            name = "factor" if keyword == "factors" else keyword.replace("-", "_")
            if name not in defaults:
                raise InputError(f"There is no option {name!r}. There are {nearest(name, defaults)}.")
            if value is not None:
                given[name] = _texts(value) if defaults[name] == () else value
        return cls(**given, given=given)

    def over(self, stored: Mapping[str, Any]) -> Options:
        """These options, and a study's own for those that the user did not give."""
        return Options.of({**Options.of(stored).given, **self.given})

    def __post_init__(self) -> None:
        for name, form in (
            ("reference", "FACTOR=LEVEL, as in history=4"),
            ("where", "KEY=A,B, as in q=conv"),
        ):
            if malformed := [pair for pair in getattr(self, name) if "=" not in pair]:
                raise InputError(f"--{name} takes {form}, not {malformed[0]!r}.")
        if self.measure not in MEASURES:
            raise InputError(f"--measure is one of {nearest(self.measure, MEASURES)}, not {self.measure!r}.")
        if self.margin is not None:
            object.__setattr__(self, "margin", _margin(self.margin))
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
    def sign(self) -> int:
        """Times a score, this makes higher better."""
        return -1 if self.lower_is_better else 1

    @property
    def factor_columns(self) -> dict[str, str]:
        """Our name for each factor that the user named, and the input's name for it."""
        pairs = (factor.partition("=") for factor in self.factor)
        return {ours: theirs or ours for ours, _, theirs in pairs}

    @property
    def named_columns(self) -> dict[str, str]:
        """Our name and the input's for every setting that a flag names."""
        roles = {"seed": self.seed, "game": self.game, "lr": self.lr}
        return {ours: theirs for ours, theirs in roles.items() if theirs} | self.factor_columns


def _margin(value: Any) -> float:
    with suppress(TypeError, ValueError):
        if 0 < float(value) < math.inf:
            return float(value)
    raise InputError(f"--margin is a number above 0, in the units of the effects, not {value!r}.")


def _texts(value: object) -> tuple[str, ...]:
    if isinstance(value, Mapping):
        return tuple(f"{key}={','.join(_texts(levels))}" for key, levels in value.items())
    return tuple(map(str, value)) if isinstance(value, list | tuple | set | range) else (str(value),)
