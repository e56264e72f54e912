"""Making sure that one process at a time trains a run."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from filelock import FileLock, Timeout

from ablate.config import Config
from ablate.identity import run_folder


@contextmanager
def claiming(members: Sequence[Config]) -> Iterator[list[Config]]:
    """The members that no other process holds. The system releases a dead process's locks."""
    with ExitStack() as held:
        claimed = []
        for member in members:
            run_folder(member).mkdir(parents=True, exist_ok=True)
            with suppress(Timeout):
                held.enter_context(FileLock(run_folder(member) / ".claim", blocking=False))
                claimed.append(member)
        yield claimed
