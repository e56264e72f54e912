"""The command line's `key=value` words, as people type them, in the form that Hydra takes."""

import itertools
import json
import math
import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from ablate.config import SWITCHES
from ablate.errors import UsageError

GROUPS = ("env", *SWITCHES, "wandb", "study")
MAX_JOBS = 10_000
_FREE_TEXT = ("out", "report", "wandb.project", "wandb.entity")
_SYNONYMS = {
    **dict.fromkeys(("true", "yes", "1"), "on"),
    **dict.fromkeys(("false", "no", "0", "none", "disabled"), "off"),
    "prioritised": "prioritized",
}

# Each key with the values that it is swept over, as Hydra writes them.
Choices = dict[str, list[str]]


def parse_overrides(words: Iterable[str]) -> Choices:
    choices: Choices = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not equals or not key or not value or key.startswith("~"):
            raise UsageError(f"'{word}' is not a setting. Write key=value, with no spaces, as in replay=off.")
        if not key.lstrip("+").startswith("hydra"):
            key = key.lstrip("+")  # every setting exists already; with +, Hydra would accept a misspelt one
        is_text = key in _FREE_TEXT or (key == "game" and "," not in value)
        if is_text and value != "null" and value[0] not in "'\"":
            value = quoted(value)
        choices[key] = [usual_spelling(key, each) for each in _swept_values(key, value)]
    return choices


def _swept_values(key: str, value: str) -> list[str]:
    try:
        override = OverridesParser.create().parse_override(f"{key}={value}")
        if not override.is_sweep_override():
            return [value]
        values = list(itertools.islice(override.sweep_string_iterator(), MAX_JOBS + 1))
    except HydraException:
        raise UsageError(
            f"Cannot read {key}={value}. Write one value, a sweep as a,b,c, or a list as '[a,b,c]'."
        ) from None
    if not values:
        raise UsageError(f"{key}={value} gives no values to sweep. Give at least one.")
    return values


def usual_spelling(key: str, value: str) -> str:
    if key not in GROUPS:
        return value
    name = value.strip("'\"")
    if not re.fullmatch(r"[\w.-]+", name):
        raise UsageError(
            f"{key}={value} is not possible; only seed and lr take a list. Sweep it as {key}=a,b."
        )
    return _SYNONYMS.get(name.lower(), name)


def combinations(*grids: Choices) -> list[dict[str, str]]:
    """One for each job of each grid."""
    if (jobs := sum(math.prod(map(len, grid.values())) for grid in grids)) > MAX_JOBS:
        raise UsageError(
            f"A sweep can have {MAX_JOBS:,} jobs, and this one has {jobs:,} or more. "
            "Split it, or write its seeds as a list: 'seed=[0,1]'."
        )
    return [
        dict(zip(grid, values, strict=True)) for grid in grids for values in itertools.product(*grid.values())
    ]


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


@cache
def typed_value(value: str) -> Any:
    # Hydra's parser would take seconds over a sweep of ten thousand numbers.
    if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?", value, re.ASCII):
        return json.loads(value)
    return OverridesParser.create().parse_override(f"key={value}").value()
