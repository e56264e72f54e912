"""Games by the names that people type."""

import re
from collections.abc import Collection

from ablate.errors import UsageError, suggest


def find_game(typed: str, known: Collection[str], family: str) -> str:
    """`SpaceInvaders`, `space-invaders` and `Space Invaders` all mean `space_invaders`."""

    def letters(name: str) -> str:
        return re.sub(r"[^a-z0-9]", "", name.lower())

    for name in known:
        if letters(name) == letters(typed):
            return name
    examples = "Names look like breakout or space_invaders." if len(known) > 10 else None
    raise UsageError(f"There is no {family} game '{typed}'. {suggest(typed.lower(), known, examples)}")
