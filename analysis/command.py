"""What both commands do with a failure: one short message and a non-zero exit."""

import os
import sys
from collections.abc import Callable

from analysis.model.errors import InputError


def exit_status(work: Callable[[], None]) -> int:
    try:
        work()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except OSError as error:
        print(f"error: {error.filename or 'writing failed'}: {error.strerror or error}.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def show(text: str) -> None:
    """Neither an ASCII terminal nor a closed pipe (`| head`) may cost the user their files."""
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        print(text, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
