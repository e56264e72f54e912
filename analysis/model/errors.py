"""The one exception that users are meant to see."""

import difflib
import re
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the cause and the mend, so the commands print it without a traceback."""


def listing(names: Iterable[object], most: int = 8) -> str:
    shown = [str(name) for name in names]
    more = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def nearest(wanted: str, names: Iterable[str]) -> str:
    """The names to offer instead of one that was not found, likeliest first."""
    ranked = sorted(
        dict.fromkeys(filter(None, names)),
        key=lambda name: (
            wanted.lower() not in name.lower(),
            not (wanted == "score" and re.search("reward|return", name, re.IGNORECASE)),
            -difflib.SequenceMatcher(None, wanted.lower(), name.lower()).ratio(),
        ),
    )
    return listing(repr(name) for name in ranked)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
