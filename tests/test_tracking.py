import json
import re
import shlex
import socket
import subprocess

import pandas as pd
import psutil
import pytest
import wandb
from breaking import cells_of, members_in, outcome, stop_at, stop_when
from running import SHORT, cohort_of, command, rows
from wandb.util import get_core_path

from ablate.launching.job import JobResult, run_job
from ablate.launching.launch import launch
from ablate.storage.identity import run_folder
from ablate.storage.records import COLUMNS
from ablate.storage.wandb_run import run_name
from ablate.sweeps.sweep import read_sweep
from slurm.local_cluster import wait_until


@pytest.fixture(autouse=True)
def no_account(tmp_path, monkeypatch):
    monkeypatch.delenv("WANDB_API_KEY", raising=False)
    for variable in ("NETRC", "WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(variable, str(tmp_path / variable))


def read_back(member):
    """The member's one W&B run, through W&B's own program: its description, and its rows."""
    (folder,) = (run_folder(member) / "wandb").glob("offline-run-*")

    def ask(*words):
        return json.loads(
            subprocess.check_output([get_core_path(), "leet", *words, "--no-observability", folder])
        )

    return ask("summary"), ask("history", "--keys=*", "--limit=1000")["rows"]


def assert_mirrors(member):
    described, history = read_back(member)
    assert (described["state"], described["summary"]["status"]) == ("finished", "finished")
    for table, prefix in (("evals", ""), ("train", "train/")):
        mirrored = [
            {key: row.get(key if key == "step" else prefix + key) for key in COLUMNS[table]}
            for row in history
            if f"{prefix}episodes" in row
        ]
        assert mirrored == rows(run_folder(member), table)


def test_what_wandb_recorded_gives_the_same_cells_as_the_run_folders(tmp_path):
    sweep = read_sweep(shlex.split(f"{SHORT} out={tmp_path}/runs wandb=offline replay=on,off seed=[0,1,2]"))
    assert launch(sweep) == 0
    frames = []
    for member in (member for job in sweep.jobs for member in job):
        described, history = read_back(member)
        history[0] |= {f"wandb_{key}": json.dumps(described[key]) for key in ("config", "summary")}
        history[0] |= {f"wandb_{key}": described[key] for key in ("name", "state")}
        frames.append(pd.DataFrame(history).assign(wandb_id=described["run_id"]))
    pd.concat(frames).to_csv(tmp_path / "wandb.csv", index=False)
    assert cells_of(tmp_path / "wandb.csv") == cells_of(tmp_path / "runs")

    name = "env=catch game=catch replay=off target=on q=conv double=off lr=[0-9.e-]+ seed=2 rest=[0-9a-f]{6}"
    assert re.fullmatch(name, described["name"])
    assert {"ablate_format": 1, "replay": "off", "target/period": 30}.items() <= described["config"].items()


def test_names_differ_in_the_rest_only_when_other_settings_do():
    lines = ("", "seed=4 replay=off lr=0.5 out=x", "gamma=0.5")
    plain, switched, changed = (run_name(cohort_of(line)[0]).split()[-1] for line in lines)
    assert plain == switched != changed


def test_after_a_resume_from_an_earlier_save_each_step_is_there_once(tmp_path):
    (member,) = members = members_in(tmp_path, "steps=200 eval.every=25 wandb=offline")
    stop_at(members, 100)
    stop_at(members, 150)
    described, history = read_back(member)
    assert (described["summary"]["status"], history[-1]["step"]) == ("running", 150)
    max((run_folder(member) / "checkpoint").glob("state-*")).unlink()
    assert run_job(members) == JobResult()
    assert_mirrors(member)
    assert read_back(member)[0]["run_id"] == described["run_id"]


def test_training_outlives_wandb_and_the_same_command_catches_up(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("ablate.storage.tracking._PATIENCE_S", 10)
    sweep = read_sweep(shlex.split(f"{SHORT} out={tmp_path}/runs wandb=offline"))
    (member,) = sweep.jobs[0]

    def kill_the_helper(cohort, _):
        if cohort.step == 100:
            wait_until(lambda: any(tmp_path.rglob("run-*.wandb")))
            (helper,) = (child for child in psutil.Process().children() if child.name() == "wandb-core")
            helper.kill()

    assert stop_when([member], kill_the_helper) == JobResult()
    assert "The run folders are not affected" in capsys.readouterr().err
    unmirrored = members_in(tmp_path / "plain")
    run_job(unmirrored)
    assert outcome(member) == outcome(unmirrored[0])
    assert launch(sweep) == 0
    assert_mirrors(member)


def test_online_without_a_key_fails_at_once_with_the_mend(tmp_path, monkeypatch):
    with socket.socket() as closed:  # should the check fail, W&B finds only this test's own dead port
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("WANDB_BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        done = command("wandb=online", tmp_path, stdin=subprocess.DEVNULL, timeout=120)
    assert done.returncode == 2 and "wandb login" in done.stderr and "Traceback" not in done.stderr
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    "refusal",
    ["run x was previously created and deleted; try a new run id", "Run initialization has timed out"],
)
def test_a_run_deleted_on_the_server_gets_a_new_id_and_one_members_trouble_spares_the_rest(
    refusal, tmp_path, monkeypatch
):
    deleted, broken, healthy = members = members_in(tmp_path, "seed=[0,1,2] wandb=offline")
    stop_at(members, 100)
    ids, init = [read_back(member)[0]["run_id"] for member in members], wandb.init

    def as_the_server_would(**keywords):
        if problem := {ids[0]: refusal, ids[1]: "permission denied"}.get(keywords["id"]):
            raise wandb.errors.CommError(problem)
        return init(**keywords)

    monkeypatch.setattr(wandb, "init", as_the_server_would)
    assert run_job(members) == JobResult()
    assert_mirrors(deleted)
    assert_mirrors(healthy)
    kept = [(run_folder(member) / "wandb/id-offline-ablate").read_text() for member in members]
    assert kept[0] != ids[0] and kept[1:] == ids[1:]
    assert not list((run_folder(broken) / "wandb").glob("complete-*"))


def test_a_cohort_too_large_to_mirror_at_once_is_mirrored_in_turn(tmp_path, monkeypatch):
    monkeypatch.setattr("ablate.storage.tracking._MOST_OPEN", 2)
    members = members_in(tmp_path, "steps=20 seed=[0,1,2] wandb=offline")
    assert run_job(members) == JobResult()
    for member in members:
        assert_mirrors(member)
