"""Calling the analysis, which shares files with the trainer and no code."""

import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ablate.launching.machine import available_memory
from ablate.progress import say
from ablate.storage.claims import alone
from ablate.sweeps.study import Study

_FIRST_REFRESH_S, _LATEST_REFRESH_S = 30, 600
_SHARE_OF_THE_TIME = 0.05
_MEMORY_FOR_A_PAGE = 1.5e9


def analysis_command(source: Path, out: Path, *flags: str) -> list[str]:
    # With -P, an analysis.py in the user's folder is not taken for ours.
    return [sys.executable, "-P", "-m", "analysis", f"--out={out}", *flags, "--", str(source)]


def write_report(study: Study) -> int:
    assert study.report
    with alone(study.out, "report"):
        return subprocess.call(analysis_command(study.source, study.report))


@contextmanager
def refreshing(study: Study) -> Iterator[None]:
    """Redraws the study's page now and then, with the curves so far."""
    ended = threading.Event()
    thread = threading.Thread(target=_refresh, args=(study, ended), daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join(5)


def _refresh(study: Study, ended: threading.Event) -> None:
    pause, is_announced = float(_FIRST_REFRESH_S), False
    while study.report and not ended.wait(pause):
        # The page's own age keeps an array's tasks from each drawing it.
        page, took = study.report / "report.html", 0.0
        with suppress(OSError), alone(study.out, "report"):
            is_due = not page.exists() or time.time() - page.stat().st_mtime >= pause
            if is_due and not ended.is_set() and available_memory() > _MEMORY_FOR_A_PAGE:
                began = time.monotonic()
                if (
                    _succeeds(analysis_command(study.source, study.report, "--partial"), ended)
                    and not is_announced
                ):
                    say(f"The curves so far are in {page}.", error=True)
                    is_announced = True
                took = time.monotonic() - began
        pause = max(min(2 * pause, _LATEST_REFRESH_S), took / _SHARE_OF_THE_TIME)


def _succeeds(command: list[str], ended: threading.Event) -> bool:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            if ended.wait(0.1):
                process.terminate()
                break
    return process.returncode == 0
