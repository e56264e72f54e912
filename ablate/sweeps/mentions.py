"""Checking the keys and levels that a report's options mention, so that a slip shows before the training."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from ablate.config import Config
from ablate.errors import UsageError, suggest
from ablate.storage.identity import all_settings, as_typed, game_label
from ablate.sweeps.expansion import Combination
from ablate.sweeps.question import Options

_LABEL_SECTIONS = ("games", "factors", "levels", "cells")
_SAME = {"true": "on", "yes": "on", "false": "off", "no": "off", "none": "null"}


def check_mentions(options: Options, combinations: Sequence[Combination], typed: Collection[str]) -> None:
    """A study's file may mention other levels of the keys that were `typed` over it."""
    if not (mentions := list(_mentions(options))):
        return
    levels: dict[str, set[str]] = defaultdict(set)
    for recipe in {each.recipe for each in combinations}:
        for key, value in recipe.settings.items():
            levels[key].add(as_typed(value))
        levels["game"].add(game_label(recipe.config))
    levels["lr"] = {as_typed(lr) for each in combinations for _, lr in each.members}
    for option, key, level in mentions:
        if key not in levels:
            mend = suggest(key, levels, "python -m ablate --cfg lists the settings.")
            raise UsageError(f"{option} mentions '{key}', which is no setting. {mend}")
        is_overridden = key in typed or (key == "game" and "env" in typed)
        if level is None or key == "seed" or (is_overridden and option not in typed):
            continue
        if not any(is_same_level(key, level, each) for each in levels[key]):
            mend = suggest(level, levels[key], f"The study has {', '.join(sorted(levels[key])[:8])}.")
            raise UsageError(f"{option} mentions {key}={level}, which no run of this study has. {mend}")


def is_same_level(key: str, first: str, second: str) -> bool:
    """However people and the report spell them."""
    return _plain(key, first) == _plain(key, second)


def is_kept(config: Config, options: Options) -> bool:
    """Whether `where` lets some seed of it into the report."""
    settings = all_settings(config)
    for key, _, levels in (text.partition("=") for text in options.where):
        if (key := key.strip()) != "seed" and key not in config.unused:
            spellings = [as_typed(settings.get(key)), *[game_label(config)] * (key == "game")]
            if not any(is_same_level(key, own, level) for own in spellings for level in _items(levels)):
                return False
    return True


def _plain(key: str, level: str) -> str | float:
    with suppress(ValueError):
        return float(f"{float(level):.12g}")
    text = re.sub(r"[\W_]" if key == "game" else r"\s", "", level.lower())
    return _SAME.get(text, text)


def _mentions(options: Options) -> Iterator[tuple[str, str, str | None]]:
    """The option, the key and the level if there is one."""
    labels = options.labels
    for option in ("tune", "factor"):
        yield from ((option, key.rpartition("=")[2], None) for key in getattr(options, option))
    for option in ("where", "reference"):
        for text in getattr(options, option):
            key, equals, values = text.partition("=")
            if not equals:
                raise UsageError(f"{option} takes KEY=VALUE, as in {option}=replay=on, and not '{text}'.")
            yield from ((option, key.strip(), value) for value in _items(values))
    for text in options.compare:
        if len(sides := text.split(" vs ")) != 2:
            raise UsageError(f"compare takes two cells, as in 'target=off vs target=on', and not '{text}'.")
        for side in sides:
            yield from _of_cell("compare", side, list(map(str, labels.get("cells", {}).values())))
    if unknown := [section for section in labels if section not in _LABEL_SECTIONS]:
        raise UsageError(f"labels has no section '{unknown[0]}'. {suggest(unknown[0], _LABEL_SECTIONS)}")
    yield from (("labels", "game", game) for game in labels.get("games", {}))
    yield from (("labels", key, None) for key in labels.get("factors", {}))
    for key, names in labels.get("levels", {}).items():
        if not isinstance(names, dict):
            raise UsageError(f"labels needs a name for each level: levels: {{{key}: {{LEVEL: NAME}}}}.")
        yield from (("labels", key, level) for level in names)
    for cell in labels.get("cells", {}):
        yield from _of_cell("labels", cell, [])


def _of_cell(option: str, cell: str, names: list[str]) -> Iterator[tuple[str, str, str]]:
    name = max((name for name in names if f"{cell.strip()},".startswith(f"{name},")), key=len, default="")
    for item in _items(cell.strip().removeprefix(name)):
        key, equals, level = item.partition("=")
        if not equals:
            mend = suggest(item, names, "Write KEY=VALUE,KEY=VALUE.")
            raise UsageError(f"{option} mentions '{item}', which is no cell of this study. {mend}")
        yield option, key.strip(), level.strip()


def _items(text: str) -> list[str]:
    """Split at the commas outside brackets."""
    items = [""]
    for piece in text.split(","):
        is_inside = items[-1].count("[") > items[-1].count("]")
        items[-1:] = [f"{items[-1]},{piece}"] if is_inside else [items[-1], piece]
    return [item.strip() for item in items if item.strip()]
