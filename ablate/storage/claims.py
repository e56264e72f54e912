"""Making sure that one process at a time trains a run.

A job holds one lock, however many runs it has, and writes that lock's name into each run's `.claim`. The system
releases a dead process's lock, and with it all its claims.
"""

import errno
import os
import socket
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path

from filelock import FileLock, Timeout

from ablate.config import Config
from ablate.errors import UsageError
from ablate.progress import duration
from ablate.storage.identity import run_folder
from ablate.storage.records import read_run
from ablate.storage.standing import SILENT_S, standing_of

# The marker files that filelock falls back on outlive a job that was killed on another node.
_Lock = partial(FileLock, fallback_to_soft=False)
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


@contextmanager
def alone(out: Path, name: str) -> Iterator[bool]:
    """One process at a time in the block. It gets False if the file system has no locks."""
    with ExitStack() as held:
        (out / ".claims").mkdir(parents=True, exist_ok=True)
        try:
            has_locks = bool(held.enter_context(_Lock(out / ".claims" / name)))
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
            has_locks = False
        yield has_locks


@contextmanager
def claiming(members: Sequence[Config]) -> Iterator[list[Config]]:
    """The members that no other process holds."""
    with ExitStack() as held:
        yield _claim(members, held) if members else []


def _claim(members: Sequence[Config], held: ExitStack) -> list[Config]:
    out = Path(members[0].out).expanduser()
    for member in members:
        run_folder(member).mkdir(parents=True, exist_ok=True)
    # Two copies of one command take turns here. Otherwise each might get half of a cohort.
    with alone(out, "turn") as has_locks:
        if not has_locks:
            return [_unattended(member) for member in members]
        own = out / ".claims" / uuid.uuid4().hex
        held.callback(own.unlink, missing_ok=True)
        held.enter_context(_Lock(own))
        is_held = cache(partial(_is_held, own.parent))
        claimed = [member for member in members if not is_held(_holder(member))]
        for member in claimed:
            (run_folder(member) / ".claim").write_bytes(own.name.encode())
        return claimed


def _holder(member: Config) -> str | None:
    with suppress(FileNotFoundError, ValueError):
        return uuid.UUID((run_folder(member) / ".claim").read_text()).hex
    return None


def _is_held(locks: Path, holder: str | None) -> bool:
    if holder:
        try:
            _Lock(locks / holder, blocking=False).acquire().lock.release()
        except Timeout:
            return True
        (locks / holder).unlink(missing_ok=True)
    return False


def _unattended(member: Config) -> Config:
    """Without locks there is only the run's heartbeat to go by."""
    run = read_run(folder := run_folder(member))
    if not run or standing_of(folder).state != "running":
        return member
    is_ours = (run["host"], run["pid"]) == (socket.gethostname(), os.getpid())
    is_requeued = "SLURM_RESTART_COUNT" in os.environ and run["slurm_job"] == os.environ.get("SLURM_JOB_ID")
    if is_ours or is_requeued:
        return member
    raise UsageError(
        f"{run['host']} was training {folder} {duration(time.time() - run['updated'])} ago, and this file system has "
        f"no locks to tell whether it still is. If it has ended, run again after {duration(SILENT_S)} of silence."
    )
