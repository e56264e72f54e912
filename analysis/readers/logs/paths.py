"""What a log's path says of its run: settings, the game and the seed. The rest of it names a variant."""

import os
import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from analysis.model import paper
from analysis.model.errors import InputError, listing
from analysis.model.options import Options
from analysis.model.settings import settings_of
from analysis.readers.names import matched_settings, split_name
from analysis.readers.reading import Log

_HOME = os.path.expanduser("~")  # noqa: PTH111 (Path.home() raises where there is none). A user may be `hero`
_USUAL_FILE = re.compile(r"(^|[._-])(monitor|progress|evaluations|results?)$")
_CLEANRL_RUN = re.compile(r"(?P<game>.+)__(?P<exp_name>.+)__(?P<seed>\d+)__\d{10}")
_TIME = re.compile(
    r"\d{4}-?\d\d-?\d\d[T_ -]\d\d[-:_]?\d\d[-:_]?\d\d|\d{4}-\d\d-\d\d|\b\d\d-\d\d-\d\d\b|(?<!\d)1\d{9}(\.\d+)?(?!\d)"
    r"|^[A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d_.*"  # PyTorch's default, which ends in the host's name
)
_SEED = re.compile(r"(?<![A-Za-z])seed[ _-]?(\d+)", re.IGNORECASE)
_GYM_ID = re.compile(r"(?<![A-Za-z])(?:ALE[-_])?((?:MinAtar[-_])?[A-Z][a-z][A-Za-z0-9]*-v\d+)")
_ALGORITHMS = "dqn|qrdqn|ppo|a2c|sac|td3|ddpg|trpo|tqc|ars|c51|iqn|rainbow"
# Numbers that count repeats. `nstep_3` has none.
_REPEAT = re.compile(
    rf"(?:^|(?<![a-z])(?:run|trial|rep|repeat|s|(?P<algo>{_ALGORITHMS})(?=[_-]))[ _-]?)(?P<n>\d+)$",
    re.IGNORECASE,
)


@dataclass
class Name:
    settings: dict[str, str] = field(default_factory=dict)
    parts: list[str] = field(default_factory=list)  # what is left of each folder's and the file's name
    matched: bool = False  # by --name-pattern


def parts_of(log: Log) -> list[str]:
    """The folders, and the file's name unless every log has that one."""
    path = Path(os.path.abspath(log.path))  # noqa: PTH100 (a link's own name may be what tells)
    folders = path.relative_to(_HOME).parts if path.is_relative_to(_HOME) else path.parts[1:]
    stem = "" if log.kind == "events" else _USUAL_FILE.sub("", log.stem or path.stem)
    return [*folders[:-1], *([stem] if stem else [])]


def read_name(log: Log, parts: list[str], options: Options) -> Name:
    name = Name()
    by_pattern, parts = (
        _by_pattern(log, parts, options.name_pattern) if options.name_pattern else (None, parts)
    )
    for part in parts:
        if cleanrl := _CLEANRL_RUN.fullmatch(part):
            name.settings |= matched_settings(cleanrl)
            continue
        pairs, part = split_name(part)
        if seed := _SEED.search(part):
            pairs, part = settings_of({"seed": seed[1]}) | pairs, _SEED.sub("", part)
        if game := _GYM_ID.search(part) or _atari_game().search(part):
            pairs, part = {"game": game[1]} | pairs, part.replace(game[0], "", 1)
        name.settings |= pairs
        if part := _TIME.sub("", part).strip(" _-.,;&"):
            name.parts.append(part)
    name.settings, name.matched = name.settings | (by_pattern or {}), by_pattern is not None
    return name


def _by_pattern(log: Log, parts: list[str], pattern: str) -> tuple[dict[str, str] | None, list[str]]:
    """The shortest ending of the path that matches, without the file's usual name if that will do."""
    for names in (parts, list(log.path.absolute().parts)):
        for start in reversed(range(len(names))):
            if match := re.search(pattern, ending := "/".join(names[start:])):
                left = (ending[: match.start()] + ending[match.end() :]).split("/")
                return matched_settings(match), [*names[:start], *left]
    return None, parts


@cache
def _atari_game() -> re.Pattern[str]:
    names = "|".join(name.replace("_", "[_ -]?") for name in paper.table(2).index)
    return re.compile(rf"(?<![a-z])({names})(?![a-z])", re.IGNORECASE)


def drop_shared_parts(names: list[Name]) -> None:
    shared = set.intersection(*(set(name.parts) for name in names))
    for name in names:
        name.parts = [part for part in name.parts if part not in shared]


def take_repeats(name: Name, source: object) -> str | None:
    """The number that counts repeats, as in `DQN_2`, `run3` or a folder `0`. It leaves the name."""
    found = [(index, match) for index, part in enumerate(name.parts) if (match := _REPEAT.search(part))]
    if "seed" in name.settings:  # other numbers then mean something else, but for Stable-Baselines3's counter
        found = [(i, m) for i, m in found if (m["algo"] or "").isupper() or m["n"] == name.settings["seed"]]
    elif len(found) > 1:
        raise InputError(
            f"{source}: the seed may be in {listing(repr(match.string) for _, match in found)}. Say which with "
            r"--name-pattern, as in '(?P<size>\d+)/run(?P<seed>\d+)', or put seed=N in the name."
        )
    for index, match in found:
        name.parts[index] = (match.string[: match.start()] + (match["algo"] or "")).strip(" _-.")
    name.parts = list(filter(None, name.parts))
    return str(int(found[0][1]["n"])) if found and "seed" not in name.settings else None
