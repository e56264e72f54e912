"""Making sure that one process at a time trains a run."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from filelock import FileLock, Timeout

from ablate.config import Config
from ablate.storage.identity import run_folder


@contextmanager
def claiming(members: Sequence[Config]) -> Iterator[list[Config]]:
    """The members that no other process holds. The system releases a dead process's locks."""
    folders = [run_folder(member) for member in members]
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        claimed = []
        # Two copies of one command take turns here. Otherwise each might get half of a cohort.
        with FileLock(min(folders) / ".claiming") if folders else ExitStack():
            for member, folder in zip(members, folders, strict=True):
                with suppress(Timeout):
                    held.enter_context(FileLock(folder / ".claim", blocking=False))
                    claimed.append(member)
        yield claimed
