"""The errors that a user sees as a message instead of a traceback."""

import difflib
import errno
from collections.abc import Iterable


class UsageError(Exception):
    """Something that the user can mend. The message names the cause and the mend."""


def suggest(word: str, known: Iterable[str], otherwise: str | None = None) -> str:
    """A sentence offering the names nearest to `word`; failing that `otherwise`, or all of them."""
    names = sorted(known)
    if near := difflib.get_close_matches(word, names, n=3):
        return f"Did you mean {' or '.join(near)}?"
    return otherwise or f"Choose from {', '.join(names)}."


def is_mendable(error: BaseException) -> bool:
    """Whether `cause` says all there is to say, so that a traceback would only be noise."""
    return isinstance(error, UsageError | MemoryError) or _is_full_disk(error)


def _is_full_disk(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def cause(error: BaseException) -> str:
    if _is_full_disk(error):
        return "The disk is full. Free some space and run the same command: it goes on from the last save."
    if isinstance(error, MemoryError):
        return (
            "Memory ran out. Lower replay.capacity, batch_size or hydra.launcher.n_jobs, or raise its limit."
        )
    return (
        str(error) if isinstance(error, UsageError) else f"{type(error).__name__}: {error}".partition("\n")[0]
    )
