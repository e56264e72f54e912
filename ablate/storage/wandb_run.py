"""One run as W&B holds it. docs/formats.md gives the layout."""

import json
import os
import re
import shutil
import uuid
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ablate.config import Config
from ablate.storage.files import replacing
from ablate.storage.identity import run_folder, settings_hash, settings_of, shown_switches
from ablate.storage.provenance import provenance_of, versions_seen
from ablate.storage.records import DONE, FORMAT, Row, read_run

_FINISH_S = 60

Rows = list[tuple[str, Row]]


def client() -> Any:
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    return wandb


def run_name(config: Config) -> str:
    """A chart's export keeps only the name, so it holds all that the analysis needs."""
    settings = settings_of(config)
    named = dict.fromkeys(
        ("env", "game", "replay", "target", "q", "double", *shown_switches(config), "lr", "seed")
    )
    rest = settings_hash(config, ignoring=named)[:6]
    return " ".join([*(f"{key}={settings[key]}" for key in named), f"rest={rest}"])


def own_file(config: Config, kind: str) -> Path:
    """Named for its destination, since a run may be mirrored to another later."""
    words = (kind, config.wandb.name, config.wandb.entity, config.wandb.project)
    return run_folder(config) / "wandb" / quote("-".join(filter(None, words)), safe="")


def _write_id(path: Path, run_id: str) -> None:
    with replacing(path) as file:
        file.write(run_id.encode())


class MirroredRun:
    def __init__(self, config: Config, rows: Rows) -> None:
        self._config, self._rows = config, rows
        (id_file := own_file(config, "id")).parent.mkdir(exist_ok=True)
        is_known = id_file.exists()
        if not is_known:
            _write_id(id_file, uuid.uuid4().hex)
        try:
            self._run = self._open(id_file.read_text())
        except Exception as error:
            # W&B refuses a deleted run's id for good. Some versions say so, and others retry until they time out.
            if not (is_known and re.search("deleted|timed out", str(error))):
                raise
            self._run = self._open(new_id := uuid.uuid4().hex)
            _write_id(id_file, new_id)
        self._run.define_metric("*", step_metric="step")
        self._run.summary["status"] = "running"
        # A resumed run repeats its rows exactly, and W&B's counter says how many of them it has.
        self._logged = self._run.step

    def _open(self, run_id: str) -> Any:
        config, wandb = self._config, client()
        folder, is_online = run_folder(config) / "wandb", config.wandb.name == "online"
        if not is_online:
            # W&B cannot add to an offline run, so it is written again from its first row.
            for earlier in folder.glob(f"offline-run-*-{run_id}"):
                shutil.rmtree(earlier)
        return wandb.init(
            mode=config.wandb.name,
            project=config.wandb.project,
            entity=config.wandb.entity,
            dir=folder.parent.absolute(),
            id=run_id,
            resume="allow" if is_online else None,
            name=run_name(config),
            config={k.replace(".", "/"): v for k, v in settings_of(config).items()}
            | {
                "ablate_format": FORMAT,
                "ablate_tuning": config.is_tuning,
                "ablate_unused": ",".join(config.unused),
                "ablate_versions": json.dumps(
                    versions_seen(read_run(folder.parent) or provenance_of(config))
                ),
            },
            reinit="create_new",
            settings=wandb.Settings(
                silent=True,
                console="off",
                symlink=False,
                disable_git=True,
                save_code=False,
                finish_timeout=_FINISH_S,
                finish_timeout_raises=True,
                x_disable_meta=True,
                x_disable_stats=True,
                x_disable_machine_info=True,
                x_save_requirements=False,
            ),
        )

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
            own_file(self._config, "complete").touch()
