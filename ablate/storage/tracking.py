"""Mirroring runs to Weights & Biases, from a thread, so that W&B can neither hold training up nor stop it."""

import json
import os
import shutil
import threading
import time
import uuid
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ablate.config import Config
from ablate.errors import UsageError, cause
from ablate.progress import say
from ablate.storage.claims import claiming
from ablate.storage.files import replacing
from ablate.storage.identity import run_folder, settings_hash, settings_of, shown_switches
from ablate.storage.provenance import provenance, versions_seen
from ablate.storage.records import DONE, FORMAT, Row, is_done, read_rows, read_run
from ablate.training.interrupts import StopRequest

_LOG_EVERY_S = 5
_PATIENCE_S = 120
_PATIENCE_WHEN_STOPPED_S = 5  # SLURM's grace is 30 s

Rows = list[tuple[str, Row]]


def _client() -> Any:
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    return wandb


def check_login(members: Iterable[Config]) -> None:
    if all(member.wandb.name != "online" for member in members):
        return
    try:
        if _client().login(prompt=False, verify=False):
            return
        problem = "there is none"
    except Exception as error:  # the client has no one type for a malformed key
        problem = f"W&B says: {cause(error).rstrip('.')}"
    raise UsageError(
        f"wandb=online needs an API key, and {problem}. Run `wandb login`, set WANDB_API_KEY, or use wandb=offline."
    )


def run_name(config: Config) -> str:
    """A chart's export keeps only the name, so it holds all that the analysis needs."""
    settings = settings_of(config)
    named = dict.fromkeys(
        ("env", "game", "replay", "target", "q", "double", *shown_switches(config), "lr", "seed")
    )
    rest = settings_hash(config, ignoring=named)[:6]
    return " ".join([*(f"{key}={settings[key]}" for key in named), f"rest={rest}"])


def _own_file(config: Config, kind: str) -> Path:
    """Named for its destination, since a run may be mirrored to another later."""
    words = (kind, config.wandb.name, config.wandb.entity, config.wandb.project)
    return run_folder(config) / "wandb" / quote("-".join(filter(None, words)), safe="")


class _MirroredRun:
    def __init__(self, config: Config, rows: Rows) -> None:
        self._config, self._rows = config, rows
        folder, is_online = run_folder(config) / "wandb", config.wandb.name == "online"
        folder.mkdir(exist_ok=True)
        if not (id_file := _own_file(config, "id")).exists():
            with replacing(id_file) as file:
                file.write(uuid.uuid4().hex.encode())
        if not is_online:
            # W&B cannot add to an offline run, so it is written again from its first row.
            for earlier in folder.glob(f"offline-run-*-{id_file.read_text()}"):
                shutil.rmtree(earlier)
        wandb = _client()
        self._run = wandb.init(
            mode=config.wandb.name,
            project=config.wandb.project,
            entity=config.wandb.entity,
            dir=folder.parent.absolute(),
            id=id_file.read_text(),
            resume="allow" if is_online else None,
            name=run_name(config),
            config={k.replace(".", "/"): v for k, v in settings_of(config).items()}
            | {
                "ablate_format": FORMAT,
                "ablate_unused": ",".join(config.unused),
                "ablate_versions": json.dumps(versions_seen(read_run(folder.parent) or provenance())),
            },
            reinit="create_new",
            settings=wandb.Settings(
                silent=True,
                console="off",
                symlink=False,
                disable_git=True,
                save_code=False,
                finish_timeout=_PATIENCE_S / 2,
                finish_timeout_raises=True,
                x_disable_meta=True,
                x_disable_stats=True,
                x_disable_machine_info=True,
                x_save_requirements=False,
            ),
        )
        self._run.define_metric("*", step_metric="step")
        self._run.summary["status"] = "running"
        # A resumed run repeats its rows exactly, and W&B's counter says how many of them it has.
        self._logged = self._run.step

    def log_new_rows(self) -> None:
        for table, row in self._rows[self._logged :]:
            prefix = "train/" if table == "train" else ""
            values = {
                prefix + key: value for key, value in row.items() if value is not None and key != "step"
            }
            self._run.log({"step": row["step"], **values})
            self._logged += 1

    def finish(self) -> None:
        self.log_new_rows()
        run = read_run(run_folder(self._config)) or {}
        self._run.summary.update(
            {key: run[key] for key in ("status", "diverged_at", "error") if run.get(key) is not None}
        )
        self._run.finish(exit_code=int(run["status"] == "failed"))
        if run["status"] in DONE:
            _own_file(self._config, "complete").touch()


class Mirror:
    """One W&B run for each member of a cohort."""

    def __init__(self, stop: StopRequest) -> None:
        self._stop, self._closing = stop, threading.Event()
        self._thread: threading.Thread | None = None

    def follow(self, members: Sequence[tuple[Config, Rows]]) -> None:
        """The lists of rows may go on growing until `close`."""
        if members and members[0][0].wandb.name != "off":
            self._thread = threading.Thread(target=self._mirror, args=(members,), daemon=True)
            self._thread.start()

    def _mirror(self, members: Sequence[tuple[Config, Rows]]) -> None:
        try:
            runs = [_MirroredRun(config, rows) for config, rows in members]
            while not self._closing.wait(_LOG_EVERY_S):
                for run in runs:
                    run.log_new_rows()
            with ThreadPoolExecutor(16) as pool:  # finishing is mostly waiting
                list(pool.map(_MirroredRun.finish, runs))
        except Exception as error:
            _warn(f"failed ({cause(error)})")
        with suppress(Exception):
            _client().teardown()  # the next job gets a helper process of its own, whatever became of this one

    def close(self) -> None:
        self._closing.set()
        began = time.monotonic()
        while self._thread and self._thread.is_alive():
            self._thread.join(0.1)
            if time.monotonic() - began > (_PATIENCE_WHEN_STOPPED_S if self._stop.number else _PATIENCE_S):
                _warn("did not answer")
                return


def _warn(problem: str) -> None:
    say(
        f"W&B {problem}. The run folders are not affected, and the same command mirrors what is missing.",
        error=True,
    )


def mirror_finished(job: Sequence[Config]) -> None:
    """Catch up on runs that finished while W&B was off or failing."""
    wanted = (member for member in job if member.wandb.name != "off" and is_done(member))
    if missing := [member for member in wanted if not _own_file(member, "complete").exists()]:
        with claiming(missing) as claimed, closing(Mirror(StopRequest())) as mirror:
            mirror.follow([(member, read_rows(run_folder(member))) for member in claimed])
