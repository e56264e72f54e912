"""Gives each setting its role: a factor, tuned, or one that merely goes along with a factor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from analysis.design.parts import OF_THE_TASK, PLAIN
from analysis.model.errors import InputError, nearest
from analysis.model.options import Options
from analysis.model.records import Record
from analysis.model.runs import Run
from analysis.model.settings import PROTOCOL_KEYS, UNSET, as_number, key_name

Levels = tuple[str, ...]

_RETURNS = ("gamma", "clip_rewards", "env.")
# These are worked out, from the settings that begin so.
DERIVED: dict[str, tuple[str, ...]] = {
    "env.source": ("env.wrappers", "env.kwargs"),
    "env.own_limit": ("env.max_episode_steps", "env.kwargs"),
    "env.own_skip": ("env.action_repeat", "env.kwargs"),
    "head.v_min": _RETURNS,
    "head.v_max": _RETURNS,
    **dict.fromkeys((*PROTOCOL_KEYS, "rest"), ("",)),
}
_NEVER_LABELS = ("variant", "env_id", "tool", "agent", "algo")  # however few runs each level has
_COUNTED_IN_STEPS = ("learn_start", "replay.capacity", "target.period")
_PLACE = ("env", "game", "seed")


@dataclass(frozen=True)
class Roles:
    factors: tuple[str, ...]
    tuned: tuple[str, ...]
    followers: tuple[str, ...]  # they vary, but one factor's level settles each
    own_factors: frozenset[str]  # those that tell our own runs apart
    outside_factors: frozenset[str]  # and those that tell other tools' runs apart
    notes: tuple[str, ...]

    def levels(self, run: Run) -> Levels:
        telling = self.outside_factors.union(run.named_by) if run.named_by else self.own_factors
        return tuple(run.settings.get(f, UNSET) if f in telling else UNSET for f in self.factors)

    def candidate(self, run: Run) -> Levels:
        return tuple(run.settings.get(key, UNSET) for key in self.tuned)

    def budget(self, run: Run) -> float:
        """The steps that it was meant to take; 0 if that is unknown, or is not what sets a pilot apart."""
        return 0.0 if "steps" in (*self.factors, *self.tuned) else as_number(run.settings.get("steps")) or 0.0


def find_roles(runs: list[Run], options: Options, record: Record | None, compared: Sequence[str]) -> Roles:
    recorded = list(dict.fromkeys(key for run in runs for key in run.settings if key not in _PLACE))
    keys = _not_ignored(recorded, options.ignore)
    named = [*map(key_name, options.factor_columns), *compared]
    if both := [key for key in map(key_name, options.tune) if key in (*named, *_PLACE)]:
        raise InputError(f"--tune: {both[0]} is compared in this study, so it cannot also be chosen.")
    if of_the_task := [key for key in map(key_name, options.tune) if key.startswith(OF_THE_TASK)]:
        raise InputError(
            f"--tune: {of_the_task[0]} changes the game or its scoring, so each cell would get its easiest. "
            "Leave it a factor, or choose one value with --where."
        )
    asked = ("lr", *(record.tuned if record else ()), *sorted({key for run in runs for key in run.chosen}))
    declared = record.factors if record else ()
    tuned = [key for key in asked if key not in (*named, *declared)] + list(map(key_name, options.tune))
    tuned = [key for key in dict.fromkeys(tuned) if key in keys]

    ours, outside = (
        _Guess([run for run in runs if bool(run.named_by) == side], keys, tuned, named, declared)
        for side in (False, True)
    )
    naming = [key for run in outside.runs for key in run.named_by]
    found = {*ours.factors, *naming, *outside.factors}
    order = dict.fromkeys((*PLAIN, *naming, *named, *declared, *(key for key in keys if key != "lr"), "lr"))
    return Roles(
        tuple(key for key in order if key in found),
        tuple(key for key in tuned if key not in ours.factors),
        tuple(ours.followers),
        frozenset(ours.factors),
        frozenset(outside.factors),
        (*ours.notes, *outside.notes),
    )


class _Guess:
    """A factor varies within a game, and not merely along with another."""

    def __init__(
        self, runs: list[Run], keys: list[str], tuned: list[str], named: list[str], declared: Sequence[str]
    ) -> None:
        self.runs, self._tuned = runs, tuned
        self.notes: list[str] = []
        self.followers: list[str] = []
        self._places = [(run.game, *(run.settings.get(key) for key in run.named_by)) for run in runs]
        varying = [key for key in keys if key not in tuned and self._varies(key)]
        if "steps" in varying and "steps" not in (*named, *declared):
            stretched = [key for key in varying if key not in (*named, *declared) and self._is_budget(key)]
            varying = [key for key in varying if key not in stretched]
            self.followers += [key for key in stretched if _is_more_than_a_schedule(key)]
        self.factors = [key for key in varying if key in (*PLAIN, *named)]
        for key in sorted(set(varying) - set(self.factors), key=lambda key: self._rank(key, declared)):
            owners = [f for f in self.factors if self._distinct(f, key) == self._distinct(f)]
            if self._goes_with_the_tuning(key) and key not in declared:
                self.followers.append(key)
            elif self._is_label(key, varying):
                self.notes.append(
                    f"{key} differs in every run, so it is taken for a label. --factor {key} overrules that."
                )
            elif owners and (key not in declared or any(key.startswith(f"{owner}.") for owner in owners)):
                self.followers.append(key)
            elif key not in DERIVED or self._distinct(*self.factors, key) > self._distinct(*self.factors):
                self.factors.append(key)
            else:
                self.followers.append(key)
        self.notes += self._last_factors()

    def _last_factors(self) -> Iterator[str]:
        if "rest" in self.factors:
            yield "`rest` is a hash of the settings that run names omit. Add a runs table to see which differ."
        cells = self._distinct(*self.factors)
        if "lr" in self._tuned and self._distinct(*self.factors, "lr") > cells:
            others = (*self.factors, *(key for key in self._tuned if key != "lr"), "seed")
            if self._distinct(*others, "lr") == self._distinct(*others):
                self.factors.append("lr")
                yield "No seed was run at two learning rates, so lr is a factor instead of being tuned."

    def _distinct(self, *keys: str) -> int:
        columns = ([run.settings.get(key) for run in self.runs] for key in keys)
        return len(set(zip(self._places, *columns, strict=True)))

    def _varies(self, key: str) -> bool:
        """Among the runs that have a use for it."""
        first: dict[object, str | None] = {}
        return any(
            first.setdefault(place, run.settings.get(key)) != run.settings.get(key)
            for place, run in zip(self._places, self.runs, strict=True)
            if key not in run.unused
        )

    def _goes_with_the_tuning(self, key: str) -> bool:
        """As a tuned `head` brings its `head.atoms`, or a tuned `gamma` that head's support."""
        if key in (*PROTOCOL_KEYS, "rest"):
            return False
        causes = [t for t in self._tuned if key.startswith(f"{t}.") or t.startswith(DERIVED.get(key, ()))]
        settled = (*self.factors, *causes) if key in DERIVED else causes
        return bool(causes) and self._distinct(*settled, key) == self._distinct(*settled)

    def _is_budget(self, key: str) -> bool:
        """`steps`, the schedules that were stretched with it, and code that was edited after the pilot."""
        if not (key.startswith("eval.") or key.endswith(("steps", ".source")) or key in _COUNTED_IN_STEPS):
            return False
        users = (
            (place, r.settings)
            for place, r in zip(self._places, self.runs, strict=True)
            if key not in r.unused
        )
        pairs = {((place, settings.get("steps")), settings.get(key)) for place, settings in users}
        return len(pairs) == len(dict(pairs))

    def _rank(self, key: str, declared: Sequence[str]) -> tuple[object, ...]:
        """Of settings that go together, the first becomes the factor."""
        is_cause = key.startswith(("env.kwargs", "env.wrappers"))
        return key in DERIVED, key not in declared, not is_cause, -self._distinct(key), key.count("."), key

    def _is_label(self, key: str, varying: list[str]) -> bool:
        """Other projects' configs hold run ids and log folders. Ours hold only what changes a result."""
        runs = self.runs
        if key in _NEVER_LABELS or any(run.whole_config for run in runs) or self._distinct(key) < len(runs):
            return False
        if key == "run" and all(run.settings.get(key) == run.seed for run in runs):
            return False
        seeds, is_text = self._distinct("seed"), any(as_number(run.settings.get(key)) is None for run in runs)
        others = [other for other in varying if self._distinct(other) < len(runs)]
        return (
            seeds > self._distinct()
            and (seeds < len(runs) or (is_text and seeds > 2))
            and self._distinct("seed", *self._tuned, *others) == len(runs)
        )


def _is_more_than_a_schedule(key: str) -> bool:
    """Then it still stands in the way of comparing cells of different lengths."""
    return key.startswith(("env.", "eval.epsilon")) or key.endswith(".source") or key in _COUNTED_IN_STEPS


def _not_ignored(keys: list[str], patterns: Sequence[str]) -> list[str]:
    for pattern in patterns:
        if not any(fnmatchcase(key, key_name(pattern)) for key in keys):
            raise InputError(
                f"--ignore {pattern} matches no setting. The runs have {nearest(pattern, keys)}."
            )
    return [key for key in keys if not any(fnmatchcase(key, key_name(pattern)) for pattern in patterns)]
