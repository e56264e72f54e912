"""On a real SLURM of one node."""

import os
import shlex
import subprocess

import pytest
from breaking import TROUBLED, cells_of, evaluations, records, started, troubled
from running import command

from ablate.errors import UsageError
from ablate.launching.launch import launch
from ablate.submit import sbatch_options
from ablate.sweeps.sweep import read_sweep
from slurm.local_cluster import local_cluster, obstacle, wait_until

STUDY = f"{TROUBLED} replay=on,off seed=[0,1]"
SITE = "defaults: [slurm]\npartition: main\ncpus_per_task: 1\nmem_gb: 2\nsetup: [touch set-up]\n"


@pytest.fixture(scope="module")
def cluster():
    if reason := obstacle():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    with local_cluster() as variables, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLURM_CONF", variables["SLURM_CONF"])
        yield


@pytest.fixture
def home(cluster, tmp_path):
    """A user's folder, with their own game and their site's launcher."""
    (tmp_path / "conf/hydra/launcher").mkdir(parents=True)
    (tmp_path / "conf/hydra/launcher/site.yaml").write_text(SITE)
    (tmp_path / "hold").touch()
    return troubled(tmp_path)


def slurm(*words):
    return subprocess.check_output(words, text=True).split()


def held_jobs(home, count):
    wait_until(lambda: len(list(home.glob("held-*"))) == count)
    return sorted(slurm("squeue", "--noheader", "--states=RUNNING", "--format=%i"))


def wait_for_an_empty_queue():
    wait_until(lambda: not slurm("squeue", "--noheader"))


def endings(jobs):
    return [
        slurm("squeue", "-h", "--states=all", f"--jobs={job}", "--Format=State,RestartCnt") for job in jobs
    ]


def assert_equals_a_local_run(home, out, monkeypatch):
    monkeypatch.syspath_prepend(home)
    assert launch(read_sweep(shlex.split(f"{STUDY} out={home}/local"))) == 0
    assert evaluations(out) == evaluations(home / "local")
    assert cells_of(out) == cells_of(home / "local")
    assert sum(log.read_text().count("resuming from step") for log in (out / ".sweeps").rglob("*log*")) == 2


def test_the_launcher_requeues_on_a_warning_and_on_scontrol_requeue(home, monkeypatch):
    out = home / "it's $HOME"
    with started(f'{STUDY} hydra/launcher=site "out={out.name}"', home) as process:
        jobs = held_jobs(home, 2)
        slurm("scontrol", "requeue", jobs[0])
        slurm("scancel", "--signal=USR2", jobs[1])
        wait_until(lambda: all(run["stopped_by"] for run in records(out)))
        assert [(run["status"], run["stopped_by"]) for run in records(out)] == [
            *[("running", "SIGUSR2")] * 2,
            *[("running", "SIGTERM")] * 2,
        ]
        (home / "hold").unlink()
        assert process.wait(300) == 0, process.output()
    wait_for_an_empty_queue()
    assert endings(jobs) == [["COMPLETED", "1"]] * 2
    assert (home / "set-up").exists() and not (home / "runs").exists()
    assert_equals_a_local_run(home, out, monkeypatch)


def test_a_plain_array_requeues_and_its_last_task_writes_the_report(home, monkeypatch):
    out = home / "it's 100%j $HOME"
    done = command(f'{STUDY} hydra/launcher=site "out={out.name}" "report=a report"', home, "ablate.submit")
    assert done.returncode == 0, done.stderr
    jobs = held_jobs(home, 2)
    slurm("scancel", "--batch", "--signal=TERM", jobs[0])
    slurm("scontrol", "requeue", jobs[1])
    wait_until(lambda: all(run["stopped_by"] for run in records(out)))
    (home / "hold").unlink()
    wait_for_an_empty_queue()
    assert endings(jobs) == [["COMPLETED", "1"]] * 2
    assert (home / "set-up").exists() and (home / "a report" / "cells.csv").exists()
    assert_equals_a_local_run(home, out, monkeypatch)


def test_a_failure_shows_at_once_and_a_cancelled_job_saves_and_stays_cancelled(home):
    (home / "raise").touch()
    games = "game=troubled_games:Held-v0,troubled_games:Raising-v0"
    with started(f"{TROUBLED} {games} hydra/launcher=site", home) as process:
        wait_until(lambda: "the pole broke" in process.output())
        held = held_jobs(home, 1)[0]
        slurm("scancel", held)
        assert process.wait(300) == 1
    assert "2 of 2 jobs failed" in process.output() and "Traceback" not in process.output()
    assert endings([held, held.replace("_0", "_1")]) == [["CANCELLED", "0"], ["FAILED", "0"]]
    assert records(home / "runs")[0]["stopped_by"] == "SIGTERM"


@pytest.mark.parametrize("module", ["ablate", "ablate.submit"])
def test_slurms_refusal_is_passed_on(module, home):
    done = command("hydra/launcher=slurm hydra.launcher.partition=nowhere", home, module)
    assert done.returncode == 2
    assert "invalid partition specified: nowhere" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (
            "env=minatar replay.capacity=5e6 hydra.launcher.mem_gb=1",
            r"1\.1 GB is available.*mem_gb=3 or more",
        ),
        ("hydra.launcher.tasks_per_node=2", "one process"),
        ("hydra.launcher.timeout_min=3", "4 or more"),
    ],
)
def test_jobs_that_cannot_work_are_not_submitted(line, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        launch(read_sweep(shlex.split(f"hydra/launcher=slurm out={tmp_path}/runs {line}")))
    assert not (tmp_path / "runs").exists()


def test_the_plain_array_asks_for_the_launchers_resources_and_only_the_jobs_left(tmp_path):
    words = ["hydra/launcher=slurm", "hydra.launcher.account=lab", "hydra.launcher.gpus_per_node=1"]
    options = sbatch_options(dict(read_sweep(words).hydra.hydra.launcher), [0, 1, 2, 5, 7, 8], tmp_path)
    expected = "--account=lab --gpus-per-node=1 --mem=16G --time=240 --requeue --array=0-2,5-5,7-8%256"
    assert set(expected.split()) <= set(options)
