"""Reads the settings that a user names in a flag or a labels file, and checks them against the runs."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from analysis.model.errors import InputError, nearest
from analysis.model.runs import Run
from analysis.model.settings import UNSET, key_name, level_order, value_text

Spelling = dict[str, str]  # some settings, which stand for a cell


class Question(NamedTuple):
    """A comparison that the user asked for: `left` minus `right`."""

    text: str
    left: Spelling
    right: Spelling


class Vocabulary:
    """Every key and level that the runs have."""

    def __init__(self, runs: Iterable[Run]) -> None:
        self.levels: dict[str, set[str]] = defaultdict(set)
        for run in runs:
            for key, level in run.settings.items():
                self.levels[key].add(level)

    def check(self, asker: str, key: str, level: str = UNSET) -> None:
        if key not in self.levels:
            known = nearest(key, sorted(self.levels))
            raise InputError(f"{asker}: no run has the setting {key!r}. They have {known}.")
        if level != UNSET and level not in self.levels[key]:
            known = nearest(level, sorted(self.levels[key], key=level_order))
            raise InputError(f"{asker}: {key} has no level {level!r}. It has {known}.")


def _items(text: str) -> list[str]:
    """Split at commas, but not at those inside a list such as [64,64]."""
    items = [""]
    for piece in text.split(","):
        items[-1] += "," * bool(items[-1]) + piece
        if len(re.findall(r"[\[{]", items[-1])) <= len(re.findall(r"[]}]", items[-1])):
            items.append("")
    return [item.strip() for item in items if item.strip()]


def spelled(key: object, value: object) -> tuple[str, str]:
    name = key_name(str(key))
    return name, value_text(name, value)


def spelling(asker: str, text: str, named: Mapping[str, Spelling]) -> Spelling:
    """Of `target=off,q.norm=layer`, or of a cell's label with any changes, as in `Rainbow,double=off`."""
    found: Spelling = {}
    for item in [text.strip()] if text.strip() in named else _items(text) or [""]:
        key, equals, value = item.partition("=")
        if item not in named and not equals:
            labels = f", or one of the cells {nearest(item, named)}" if named else ""
            raise InputError(f"{asker}: {item!r} is not KEY=VALUE, as in target=off{labels}.")
        found |= named[item] if item in named else [spelled(key, value)]
    return found


def question(text: str, named: Mapping[str, Spelling]) -> Question:
    sides = re.split(r"\s+vs\.?\s+", text.strip(), flags=re.IGNORECASE)
    if len(sides) != 2:
        raise InputError(f"--compare takes two cells, as in 'target=off vs target=on', not {text!r}.")
    left, right = (spelling("--compare", side, named) for side in sides)
    if fixed := [key for key in ("game", "env", "seed") if key in left | right]:
        raise InputError(f"--compare sets cells of one game against each other. Use --where for {fixed[0]}.")
    if left == right:
        raise InputError(f"--compare: the two sides of {text!r} are the same cell.")
    return Question(" vs ".join(sides), left, right)


def runs_where(runs: list[Run], conditions: Sequence[str], vocabulary: Vocabulary | None) -> list[Run]:
    """A run that has no use for a setting serves every level of it, and so does another tool's run."""
    for condition in conditions:
        name, _, values = condition.partition("=")
        key = key_name(name)
        levels = {value_text(key, value) for value in _items(values) or [""]}
        for level in sorted(levels) if vocabulary else ():
            vocabulary.check("--where", key, level)  # type: ignore[union-attr]
        runs = [
            run
            for run in runs
            if run.settings.get(key, UNSET) in levels
            or key in run.unused
            or (run.named_by and key not in run.settings)
        ]
        if not runs:
            raise InputError(f"--where: no run has {' and '.join(conditions)}. Leave a condition out.")
    return runs
