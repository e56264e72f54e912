import errno
import json
import os
import resource
import shlex
import signal
import time

import psutil
import pytest
from breaking import TROUBLED, evaluations, members_in, record, records, started, stop_at, troubled
from running import SHORT, command

from ablate.errors import UsageError
from ablate.launching.job import run_job
from ablate.launching.launch import launch
from ablate.launching.slurm.task import run_and_requeue
from ablate.status import describe
from ablate.storage.claims import claiming
from ablate.storage.identity import run_folder
from ablate.sweeps.sweep import read_sweep
from slurm.local_cluster import wait_until

LOCAL = "hydra/launcher=local hydra.launcher.batch_size=1 hydra.launcher.n_jobs=2"


def sweep_of(line):
    return read_sweep(shlex.split(line))


def models(out):
    return {path: path.stat().st_mtime_ns for path in out.rglob("model.pt")}


def test_finished_runs_are_skipped_however_the_sweep_is_cut_and_a_change_reuses_none(tmp_path):
    base = f"{SHORT} steps=20 out={tmp_path}"
    assert launch(sweep_of(f"{base} seed=[0,1] replay=on,off")) == 0
    first = models(tmp_path)
    assert launch(sweep_of(f"{base} replay=off,on seed=2,1,0 threads=1")) == 0
    assert (len(first), len(models(tmp_path))) == (4, 6)
    assert first.items() <= models(tmp_path).items()
    assert launch(sweep_of(f"{base} seed=[0,1] gamma=0.9")) == 0
    assert len(models(tmp_path)) == 8


def test_a_checkpoint_left_by_a_death_at_the_finish_is_removed(tmp_path):
    sweep = sweep_of(f"{SHORT} steps=20 out={tmp_path} checkpoint.keep=false")
    launch(sweep)
    (left := run_folder(sweep.jobs[0][0]) / "checkpoint").mkdir()
    assert launch(sweep) == 0
    assert not left.exists()


def test_runs_whose_replays_cannot_fit_are_refused_before_any_job_starts(tmp_path):
    # 70 bytes a frame and 12 for the rest of a transition
    with pytest.raises(UsageError, match=r"A run needs about 8,200\.\d GB .* replay.capacity"):
        launch(sweep_of(f"out={tmp_path}/runs steps=10,1e11 replay.capacity=1e11 seed=[0,1]"))
    assert not (tmp_path / "runs").exists()


def test_a_claimed_run_is_left_to_its_holder(tmp_path):
    members = members_in(tmp_path, "steps=20 seed=[0,1]")
    with claiming(members[1:]):
        assert run_job(members).elsewhere == 1
    assert [(run_folder(member) / "run.json").exists() for member in members] == [True, False]


def test_a_live_process_keeps_its_run_and_a_killed_one_does_not(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(troubled(tmp_path))
    (tmp_path / "hold").touch()
    (members,) = sweep_of(f"{TROUBLED} out={tmp_path}/runs").jobs
    with started(f"{TROUBLED} checkpoint.every_s=0.1", tmp_path) as process:
        wait_until(lambda: any(tmp_path.glob("held-*")))
        assert run_job(members).elsewhere == 1
        assert describe(tmp_path).endswith("1 running.")
        process.kill()
    assert "Its process is gone" in describe(tmp_path)
    assert run_job(members).elsewhere == 0
    assert record(run_folder(members[0]))["status"] == "finished"


def test_failures_show_as_they_happen_and_the_other_jobs_finish(tmp_path):
    for trouble in ("raise", "kill", "hold"):
        (troubled(tmp_path) / trouble).touch()
    games = ",".join(f"troubled_games:{name}-v0" for name in ("Held", "Raising", "Killed"))
    with started(f"{TROUBLED} {LOCAL} game={games},CartPole-v1", tmp_path) as process:
        wait_until(lambda: process.output().count(" failed. ") == 2)
        assert process.poll() is None  # the first job is still held
        (tmp_path / "hold").unlink()
        assert process.wait(120) == 1
    assert "2 of 4 jobs failed" in process.output()
    status = describe(tmp_path / "runs")
    assert "2 finished, 2 failed." in status
    assert "ValueError: the pole broke" in status and "If memory ran out" in status


@pytest.mark.parametrize(("number", "send"), [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill)])
def test_ctrl_c_or_sigterm_saves_the_workers_and_starts_no_more_jobs(number, send, tmp_path, monkeypatch):
    (troubled(tmp_path) / "hold").touch()
    line = f"{TROUBLED} gamma=0.9,0.8,0.7"
    with started(f"{line} {LOCAL}", tmp_path) as process:
        wait_until(lambda: len(list(tmp_path.glob("held-*"))) == 2)
        send(process.pid, number)
        assert process.wait(120) == 128 + number
    assert "Run the same command" in process.output() and "Traceback" not in process.output()
    runs = records(tmp_path / "runs")
    assert [(run["status"], bool(run["stopped_by"]), psutil.pid_exists(run["pid"])) for run in runs] == [
        ("running", True, False)
    ] * 2
    monkeypatch.syspath_prepend(tmp_path)
    for out in ("runs", "unbroken"):
        assert launch(sweep_of(f"{line} out={tmp_path / out}")) == 0
    assert evaluations(tmp_path / "runs") == evaluations(tmp_path / "unbroken")


def test_the_jobs_of_a_killed_launcher_save_and_leave_no_process(tmp_path):
    (troubled(tmp_path) / "hold").touch()
    with started(f"{TROUBLED} seed=0,1 {LOCAL}", tmp_path) as process:
        wait_until(lambda: len(list(tmp_path.glob("held-*"))) == 2)
        family = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        assert psutil.wait_procs(family, timeout=120)[1] == []
    assert [run["stopped_by"] for run in records(tmp_path / "runs")] == ["SIGTERM"] * 2


def test_workers_see_the_users_folder_and_each_closes_its_wandb_runs(tmp_path):
    (tmp_path / "conf" / "double").mkdir(parents=True)
    (tmp_path / "conf" / "double" / "mean.yaml").write_text("name: mean\ncls: rules.Mean\n")
    (tmp_path / "rules.py").write_text(
        "class Mean:\n  def value(self, online, target): return target.mean(-1)\n"
    )
    out = "it's 100% $HOME"
    done = command(f'{SHORT} {LOCAL} double=mean seed=0,1,2,3 wandb=offline "out={out}"', tmp_path)
    assert done.returncode == 0, done.stderr
    assert [(run["config"]["double"]["name"], run["status"]) for run in records(tmp_path / out)] == [
        ("mean", "finished")
    ] * 4
    assert len({path.name for path in tmp_path.rglob("run-*.wandb")}) == 4
    assert len(list(tmp_path.rglob("complete-offline-ablate"))) == 4
    assert {path.name for path in tmp_path.iterdir()} - {"__pycache__"} == {"conf", "rules.py", out}


def test_workers_end_when_their_launcher_is_killed_as_they_start(tmp_path):
    (troubled(tmp_path) / "hold").touch()
    for children in (2, 3):  # while the server imports torch, and when it has forked a job
        with started(f"{TROUBLED} seed=0,1 {LOCAL}", tmp_path) as process:
            launcher = psutil.Process(process.pid)
            while len(launcher.children(recursive=True)) < children:
                assert process.poll() is None
                time.sleep(0.01)
            process.kill()
            wait_until(lambda: not alive_in(process.pid), 60)


def alive_in(group):
    def is_member(process):
        try:
            return os.getpgid(process.pid) == group and process.status() != psutil.STATUS_ZOMBIE
        except ProcessLookupError, psutil.NoSuchProcess:
            return False

    return any(map(is_member, psutil.process_iter()))


def limited(kind, limit):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (limit, limit))}


def test_a_cohort_may_have_more_members_than_a_process_may_open_files(tmp_path):
    line = f"{SHORT} steps=8 q=linear eval.steps=1 eval.held_out=1 'seed={list(range(300))}'"
    done = command(line, tmp_path, **limited(resource.RLIMIT_NOFILE, 64))
    assert done.returncode == 0, done.stderr
    assert describe(tmp_path) == "300 finished."


@pytest.mark.parametrize("kind", [resource.RLIMIT_AS, resource.RLIMIT_DATA])
def test_a_replay_too_large_for_a_ulimit_gets_the_usual_refusal(kind, tmp_path):
    done = command("steps=1e8 replay.capacity=1e8", tmp_path, **limited(kind, 8 * 10**9))
    assert done.returncode == 2 and "A run needs about" in done.stderr and "Traceback" not in done.stderr
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK])
def test_without_locks_a_run_killed_on_another_node_is_trained_or_the_command_fails(
    number, tmp_path, monkeypatch
):
    def no_flock(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", no_flock)
    members = members_in(tmp_path)
    folder = run_folder(members[0])

    def killed_elsewhere(step, seconds_ago):
        stop_at(members, step)
        entries = {
            "host": "node7",
            "stopped_by": None,
            "slurm_job": "41",
            "updated": time.time() - seconds_ago,
        }
        (folder / "run.json").write_text(json.dumps(record(folder) | entries))

    killed_elsewhere(100, 10)
    assert "node7 was training" in run_job(members).error
    with monkeypatch.context() as requeued:
        requeued.setenv("SLURM_JOB_ID", "41")
        requeued.setenv("SLURM_RESTART_COUNT", "1")
        killed_elsewhere(200, 400)
    assert run_job(members).exit_status == 0 and record(folder)["status"] == "finished"


def test_a_job_whose_code_has_changed_since_its_launch_says_so(tmp_path):
    (tmp_path / "conf/double").mkdir(parents=True)
    (tmp_path / "conf/double/mine.yaml").write_text("name: mine\ncls: edits_itself.Rule\n")
    (tmp_path / "edits_itself.py").write_text(
        "import multiprocessing\n"
        "class Rule:\n  def value(self, online, target): return target.mean(-1)\n"
        "if multiprocessing.parent_process(): open(__file__, 'a').write('EDITED = 1\\n')\n"
    )
    done = command(f"{SHORT} {LOCAL} double=mine seed=0,1", tmp_path)
    assert done.returncode == 1 and "has changed since this job was launched" in done.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("study=leave_one_out env=catch seed=range(1200)", "10,000 jobs, and this one has 10,800"),
        ("study=leave_one_out env=catch seed=range(5000)", "10,000 jobs, and this one has 45,000"),
        ("seed=range(1000000000)", "10,000 jobs"),
        (f"steps=range(1,60) 'seed={list(range(1000))}'", "50,000 runs"),
    ],
    ids=range(4),
)
def test_a_sweep_past_the_limits_is_refused(line, message):
    with pytest.raises(UsageError, match=message):
        sweep_of(line)


def test_a_launcher_plugin_of_hydras_still_gets_the_jobs(tmp_path):
    done = command(f"{SHORT} steps=20 seed=0,1 hydra/launcher=submitit_local", tmp_path)
    assert done.returncode == 0, done.stderr
    assert describe(tmp_path) == "2 finished."


def test_a_warning_that_comes_as_a_job_finishes_is_no_failure(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "ablate.launching.job.summary", lambda *_, **__: signal.raise_signal(signal.SIGUSR2) or ""
    )
    assert run_and_requeue({}, members_in(tmp_path, "steps=20")).exit_status == 0
