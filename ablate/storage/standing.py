"""Where one run stands, judged from its folder alone."""

import socket
import time
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from ablate.errors import UsageError
from ablate.progress import duration
from ablate.storage.damage import damage_in
from ablate.storage.records import DONE, HEARTBEAT_S, read_run

SILENT_S = 10 * HEARTBEAT_S


class Standing(NamedTuple):
    state: str  # finished, running, stalled, diverged, damaged or failed
    fraction: float = 0.0
    seconds_left: float | None = None
    cause: str = ""


def standing_of(folder: Path) -> Standing:
    try:
        run = read_run(folder)
        if run and run["status"] in DONE and (damage := damage_in(folder, run)):
            return Standing("damaged", cause=damage)
        return _judge(run) if run else Standing("stalled", cause="It has not started.")
    except UsageError as error:
        return Standing("failed", cause=str(error))
    except (KeyError, TypeError, ZeroDivisionError) as error:
        return Standing("failed", cause=f"{folder / 'run.json'} has a missing or wrong entry ({error}).")


def _judge(run: dict[str, Any]) -> Standing:
    step, steps = run["step"], run["config"]["steps"]
    if run["status"] == "diverged":
        return Standing(
            "diverged", run["diverged_at"] / steps, cause=f"Not finite at step {run['diverged_at']:,}."
        )
    if run["status"] != "running":
        return Standing(run["status"], step / steps, cause=run["error"] or "")
    if cause := _why_stalled(run):
        return Standing("stalled", step / steps, cause=cause)
    return Standing(
        "running", step / steps, (steps - step) / run["steps_per_s"] if run["steps_per_s"] else None
    )


def _why_stalled(run: dict[str, Any]) -> str | None:
    # Trying the run's lock would be surer, but a job that started at that moment would find it taken.
    silent_s = time.time() - run["updated"]
    job = f" (SLURM job {run['slurm_job']})" if run["slurm_job"] else ""
    if run["stopped_by"]:
        return f"Saved and stopped by {run['stopped_by']}{job}."
    if run["host"] == socket.gethostname() and not psutil.pid_exists(run["pid"]):
        return f"Its process is gone{job}."
    if silent_s > SILENT_S:
        return f"No sign of life from {run['host']} for {duration(silent_s)}{job}."
    return None
