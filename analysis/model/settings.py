"""One spelling for every setting and value, so that runs from different sources compare equal."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

# The paper's agent, which is also the default reference of each switch.
SWITCHES = {"replay": "on", "target": "on", "q": "conv", "double": "off"}
IDENTITY = ("env", "game", "seed", "lr")
ACROSS_GAMES = "all"  # in the place of a game's name
NONE = "none"  # the setting exists and is null
UNSET = "unset"  # the run does not have the setting
# What a run's scores and steps are, where they are not the trainer's evaluations by agent step.
PROTOCOL_KEYS = ("scored_on", "steps_from")

_ON_OR_OFF = {"replay", "target", "double", "dueling", "munchausen"}
_WORDS = {"on", "off", "true", "false", "yes", "no", "conv", "linear", "mlp", "prioritized", UNSET}
_SWITCH_WORDS = {"true": "on", "yes": "on", "1": "on", "false": "off", "no": "off", "0": "off"}
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)


@lru_cache(maxsize=4096)
def key_name(name: str) -> str:
    """`Replay/Capacity` is `replay.capacity`, and `replay.name` is the switch `replay`."""
    return "_".join(name.lower().split()).replace("/", ".").removesuffix(".name")


def is_bookkeeping(key: str) -> bool:
    """W&B's own entries, and ours."""
    return key.startswith(("_", "ablate_"))


def value_text(key: str, value: object) -> str:
    text = json.dumps(value, default=str) if isinstance(value, list | tuple) else str(value)
    return _spell(key in _ON_OR_OFF, text)


@lru_cache(maxsize=65536)
def _spell(is_on_off_switch: bool, text: str) -> str:
    text = text.strip()
    if text.lower() in ("", NONE, "null"):
        return NONE
    if text.lower() in _WORDS:
        text = text.lower()
    elif re.fullmatch(r"[+-]?\d{1,40}", text):
        text = str(int(text))  # not through a float, which would merge 64-bit seeds
    elif NUMBER.fullmatch(text) and abs(float(text)) < 1e15:
        text = f"{float(text):.15g}"
    elif text.startswith("["):
        text = re.sub(r"(?<=\d)\.0(?=[,\]])", "", text.replace(", ", ","))
    return _SWITCH_WORDS.get(text, text) if is_on_off_switch else text


def one_spelling(names: Iterable[str]) -> dict[str, str]:
    """Maps names that differ only in letter case or Unicode form to their commonest spelling."""
    chosen: dict[str, str] = {}
    return {
        name: chosen.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        for name, _ in sorted(Counter(names).items(), key=lambda entry: (-entry[1], entry[0]))
    }


def flatten(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in config.items():
        if isinstance(value, dict):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def settings_of(config: Mapping[str, Any]) -> dict[str, str]:
    """A nested or flat config as flat text."""
    named = ((key_name(key), value) for key, value in flatten(config).items())
    spelled = ((key, value_text(key, value)) for key, value in named if not is_bookkeeping(key))
    return {key: text for key, text in spelled if text != UNSET and not (key in IDENTITY and text == NONE)}


def recipe_of(settings: Mapping[str, str], without: Iterable[str] = ()) -> frozenset[tuple[str, str]]:
    """Equal for runs that differ only in `without`."""
    rest = dict(settings)
    for key in without:
        rest.pop(key, None)
    return frozenset(rest.items())


def as_number(text: str | None) -> float | None:
    return float(text) if text is not None and NUMBER.fullmatch(text) else None


def level_order(text: str) -> tuple[int, float, str]:
    """The paper's agent first, then numbers by size, then words."""
    number = as_number(text)
    if number is not None:
        return (1, number, text)
    return (0 if text in ("on", "true", "yes", "conv", NONE) else 2, 0, text)
