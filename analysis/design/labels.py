"""The user's own names for games, factors, levels and cells, in the order that they are to be shown."""

import difflib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import yaml

from analysis.design.asking import Spelling, Vocabulary, spelled, spelling
from analysis.model.errors import InputError, nearest
from analysis.model.options import PathArgument
from analysis.model.settings import UNSET, key_name

_MAX_BYTES = 2**20


@dataclass(frozen=True)
class Labels:
    games: dict[str, str] = field(default_factory=dict)
    factors: dict[str, str] = field(default_factory=dict)
    levels: dict[tuple[str, str], str] = field(default_factory=dict)
    cells: dict[str, Spelling] = field(default_factory=dict)  # by label, since --compare may use it

    def mentioned(self) -> Iterator[tuple[str, str]]:
        yield from (("game", game) for game in self.games)
        yield from ((factor, UNSET) for factor in self.factors)
        yield from self.levels
        yield from (pair for cell in self.cells.values() for pair in cell.items())

    def likely_typos(self, vocabulary: Vocabulary) -> Iterator[str]:
        """A study's own labels may speak of more than was run, so only a near miss is worth a note."""
        for key, level in self.mentioned():
            name, known = (
                (level, vocabulary.levels[key]) if key in vocabulary.levels else (key, vocabulary.levels)
            )
            if name not in (UNSET, *known) and (near := difflib.get_close_matches(name, known, 1, 0.8)):
                yield f"The study's labels name {name!r}, which no run has. Is {near[0]!r} meant?"


def read_labels(source: PathArgument | Mapping[str, Any] | None) -> Labels:
    if source is None:
        return Labels()
    sections = _names("the top level", source if isinstance(source, Mapping) else _load(Path(source)), True)
    known = [section.name for section in fields(Labels)]
    if unknown := [name for name in sections if name not in known]:
        raise InputError(
            f"--labels: there is no section {unknown[0]!r}. There are {nearest(unknown[0], known)}."
        )
    games, factors, levels, cells = (_names(n, sections.get(n) or {}, n == "levels") for n in known)
    if len(set(cells.values())) < len(cells):
        raise InputError("--labels: two cells have the same name. Give each its own.")
    return Labels(
        games,
        {key_name(key): name for key, name in factors.items()},
        {
            spelled(key, level): name
            for key, own in levels.items()
            for level, name in _names(f"levels.{key}", own).items()
        },
        {name: spelling("--labels", text, {}) for text, name in cells.items()},
    )


def _load(path: Path) -> object:
    path = path.expanduser()
    if not path.is_file() or path.stat().st_size > _MAX_BYTES:
        raise InputError(f"--labels: {path} is no file, or is over 1 MiB. Name a YAML file of labels.")
    try:
        return yaml.load(path.read_bytes(), yaml.BaseLoader) or {}  # all is text, so `on` stays `on`
    except yaml.YAMLError as error:
        raise InputError(f"--labels: {path} is not valid YAML: {' '.join(str(error).split())}") from None


def _names(place: str, section: object, nested: bool = False) -> dict[str, Any]:
    """A list gives the order alone."""
    if isinstance(section, list) and not nested and not any(isinstance(s, list | dict) for s in section):
        return {str(name): "" for name in section}
    if not isinstance(section, Mapping) or not (nested or all(map(_is_name, section.values()))):
        example = "games: {catch: Catch}" if place == "the top level" else "NAME: LABEL"
        raise InputError(f"--labels: {place} must be a mapping, as in `{example}`.")
    return {str(key): value if nested else str(value) for key, value in section.items()}


def _is_name(value: object) -> bool:
    return isinstance(value, str | int | float)
