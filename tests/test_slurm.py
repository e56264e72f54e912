"""On a real SLURM of one node."""

import json
import os
import shlex
import subprocess
import sys

import joblib
import pytest
from breaking import TROUBLED, cells_of, evaluations, records, started, troubled
from running import ROOT, SHORT, command

from ablate.errors import UsageError
from ablate.launching.launch import launch
from ablate.launching.slurm.requests import longest_array, memory_of
from ablate.launching.slurm.submission import sbatch_options
from ablate.status import describe
from ablate.sweeps.sweep import read_sweep
from slurm.local_cluster import local_cluster, obstacle, wait_until

STUDY = f"{TROUBLED} replay=on,off seed=[0,1]"
SITE = "defaults: [slurm]\npartition: main\ncpus_per_task: 1\nmem_gb: 2\nsetup: [touch set-up]\n"


@pytest.fixture(scope="module")
def cluster():
    if reason := obstacle():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    with local_cluster(max_array_size=2) as variables, pytest.MonkeyPatch.context() as patch:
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
        (
            "steps=1e8 replay.capacity=1e8 hydra.launcher.mem_per_cpu=1G",
            r"4\.3 GB is available.*Raise .*mem_per_cpu",
        ),
        ("hydra.launcher.tasks_per_node=2", "one process"),
        ("hydra.launcher.timeout_min=3", "4 or more"),
    ],
)
def test_jobs_that_cannot_work_are_not_submitted(line, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        launch(read_sweep(shlex.split(f"hydra/launcher=slurm out={tmp_path}/runs {line}")))
    assert not (tmp_path / "runs").exists()


def keys_of(line):
    return read_sweep(shlex.split(f"hydra/launcher=slurm {line}")).launcher.keys


def test_the_plain_array_asks_for_the_launchers_resources(tmp_path):
    options = sbatch_options(
        keys_of("hydra.launcher.account=lab hydra.launcher.gpus_per_node=1"), 6, 4, tmp_path
    )
    expected = "--account=lab --gpus-per-node=1 --mem=16G --time=240 --requeue --array=0-5%4"
    assert set(expected.split()) <= set(options)


@pytest.mark.parametrize(
    ("line", "option", "gigabytes"),
    [
        ("hydra.launcher.mem_per_cpu=512", "--mem-per-cpu=512", 2),
        ("+hydra.launcher.additional_parameters.mem-per-cpu=2G", "--mem-per-cpu=2G", 8),
        ("hydra.launcher.mem_per_gpu=3GB hydra.launcher.gpus_per_node=2", "--mem-per-gpu=3GB", 6),
    ],
)
def test_memory_is_asked_for_in_one_way(line, option, gigabytes, tmp_path):
    options = sbatch_options(keys := keys_of(line), 1, 1, tmp_path)
    assert [each for each in options if each.startswith("--mem")] == [option]
    assert memory_of(keys) == gigabytes << 30


TINY = f"{SHORT} steps=20 hydra/launcher=site"
ROUTES = pytest.mark.parametrize("module", ["ablate", "ablate.submit"])


def arrays_in(done):
    assert done.returncode == 0, done.stderr
    return done.stdout.partition("SLURM job ")[2].partition(".")[0].split(", ")


@ROUTES
def test_a_strict_site_takes_more_jobs_than_an_array_holds(module, home, monkeypatch):
    """It exports nothing, has short arrays, and sets defaults that the launcher's keys must override."""
    for name, value in {"EXPORT": "NONE", "PARTITION": "nowhere", "MEM_PER_NODE": "1"}.items():
        monkeypatch.setenv(f"SBATCH_{name}", value)
    line = f"{TINY} hydra.launcher.mem_per_cpu=1500M gamma=0.1,0.2,0.3,0.4"
    assert launch(read_sweep(shlex.split(f"{SHORT} steps=20 gamma=0.3 out={home}/runs"))) == 0
    arrays = arrays_in(command(line, home, module))
    wait_for_an_empty_queue()
    assert len(arrays) == 2 and describe(home / "runs") == "4 finished." and (home / "set-up").exists()
    assert "MinMemoryCPU=1500M" in slurm("scontrol", "show", "job", arrays[0])


@ROUTES
def test_a_job_can_submit_jobs(module, home):
    inner = [sys.executable, "-m", module, *shlex.split(TINY), "hydra.launcher.cpus_per_task=2"]
    outer = ["srun", "--cpus-per-task=3", "--mem-per-cpu=500", "--gres=gpu:1", *inner]
    subprocess.run(outer, cwd=home, env=os.environ | {"PYTHONPATH": str(ROOT)}, check=True, timeout=180)
    wait_for_an_empty_queue()
    assert describe(home / "runs") == "1 finished."


@pytest.mark.parametrize("allocating", ["srun", "salloc"])
def test_inside_a_job_with_memory_for_each_cpu_only_that_memory_counts(allocating, home):
    words = [sys.executable, "-m", "ablate", "steps=5e7", "replay.capacity=5e7"]
    done = subprocess.run(
        [allocating, "--cpus-per-task=2", "--mem-per-cpu=1G", *words],
        cwd=home,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        timeout=40,
    )
    assert done.returncode == 2 and "and 2.1 GB is available" in done.stderr


def test_a_job_that_holds_a_gpu_never_trains_on_the_cpu(home):
    site = SITE.replace("touch set-up", "export CUDA_VISIBLE_DEVICES=")  # also where there is a real one
    (home / "conf/hydra/launcher/site.yaml").write_text(site + "gres: gpu:1\n")
    done = command(TINY, home)
    assert done.returncode == 1 and "This job holds a GPU" in done.stderr
    assert not list(home.rglob("model.pt"))


def test_an_array_submitted_by_hand_runs_the_jobs_as_written(home):
    words = [
        "sbatch",
        "--wait",
        "--array=0-1",
        "--mem=2G",
        ROOT / "slurm/array.sbatch",
        *SHORT.split(),
        "seed=0,1,2",
    ]
    own = {"PYTHONPATH": str(ROOT), "ABLATE_PYTHON": sys.executable}
    subprocess.run(words, cwd=home, env=os.environ | own, check=True, timeout=180)
    assert [(run["seed"], run["status"]) for run in records(home / "runs")] == [
        (0, "finished"),
        (1, "finished"),
    ]


@ROUTES
def test_stages_follow_one_another_and_give_what_one_machine_gives(module, home):
    staged = f"{SHORT} replay=on,off tune.over=lr=1e-3,1e-2 tune.seeds=1 until.width=1e-6 until.max_seeds=6"
    done = command(f"{staged} hydra/launcher=site report=report", home, module)
    assert done.returncode == 0, done.stderr
    wait_for_an_empty_queue()
    assert launch(read_sweep(shlex.split(f"{staged} out={home}/local"))) == 0
    there, here = (
        json.loads(next((home / out).glob("*.study.json")).read_text()) for out in ("runs", "local")
    )
    assert (there["until"]["stopped"], len(there["runs"])) == ("max_seeds", 12)
    assert (there["runs"], there["search"]) == (here["runs"], here["search"])
    assert evaluations(home / "runs") == evaluations(home / "local")
    assert len(list(home.glob("runs/.sweeps/*"))) == 3 and (home / "report/effects.csv").exists()


@ROUTES
def test_a_job_cuts_its_cohort_over_its_cores_and_passes_a_warning_on(module, home, monkeypatch):
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT")
    if joblib.cpu_count() < 2:
        pytest.skip("it needs two cores")
    line = f"{TROUBLED} steps=300 q.hidden=[256,256] seed=[0,1,2,3] hydra/launcher=site hydra.launcher.cpus_per_task=2"
    with started(line, home, module) as process:
        (job,) = held_jobs(home, 2)
        slurm("scancel", "--signal=USR2", *["--batch"] * (module == "ablate.submit"), job)
        wait_until(lambda: all(run["stopped_by"] == "SIGUSR2" for run in records(home / "runs")))
        (home / "hold").unlink()
        assert process.wait(300) == 0, process.output()
    wait_for_an_empty_queue()
    assert endings([job]) == [["COMPLETED", "1"]] and describe(home / "runs") == "4 finished."


def test_more_jobs_than_the_queue_holds_are_refused(cluster):
    assert longest_array(9_999) == 2
    with pytest.raises(UsageError, match="queue holds 10,000"):
        longest_array(10_000)
