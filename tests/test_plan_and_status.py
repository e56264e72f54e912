import json
import shlex
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
from breaking import members_in, record, stop_at
from hypothesis import given
from hypothesis import strategies as st
from running import ROOT, SHORT, cohort_of, command, train

from ablate import status
from ablate.errors import UsageError
from ablate.launching import costs, planning, timing, workers
from ablate.launching.job import JobResult, run_job
from ablate.launching.resources import memory_needed
from ablate.launching.timing import seconds_needed
from ablate.storage.identity import run_folder
from ablate.sweeps.sweep import read_sweep


def test_status_tells_the_five_states_apart(tmp_path):
    finished, stopped, running, silent, damaged = members_in(tmp_path, "seed=[0,1,2,3,4]")
    run_job([finished])
    run_job(members_in(tmp_path, "lr=1e30 loss=mse"))
    stop_at([stopped, running, silent, damaged], 100)
    for member, age_s in ((running, 0), (silent, 3 * 3600)):
        elsewhere = {"host": "node7", "stopped_by": None, "updated": time.time() - age_s, "steps_per_s": 0.5}
        (run_folder(member) / "run.json").write_text(json.dumps(record(run_folder(member)) | elsewhere))
    (run_folder(damaged) / "run.json").write_text("")

    done = command(shlex.quote(str(tmp_path)), tmp_path, "ablate.status")
    lines = [
        " ".join(word for word in line.split() if "catch/" not in word) for line in done.stdout.splitlines()
    ]
    assert lines[1:4] == [
        "running 25% 10.0 min 2",  # 300 steps at one in two seconds
        "stalled 25% 1 Saved and stopped by SIGTERM.",
        "stalled 25% 3 No sign of life from node7 for 3.0 h.",
    ]
    assert lines[4].startswith("diverged") and "Not finite at step" in lines[4]
    assert lines[5].startswith("failed 0% 4 is damaged")
    assert lines[7] == "1 finished, 1 running, 2 stalled, 1 diverged, 1 failed."


def test_the_warm_up_gives_no_time_left(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("ablate.training.supervisor.SHOW_EVERY_S", 0)
    monkeypatch.setattr("ablate.progress._SECONDS_BETWEEN_LINES", (0,))
    members = members_in(tmp_path, "learn_start=50")
    stop_at(members, 40)
    assert record(run_folder(members[0]))["steps_per_s"] is None
    run_job(members)
    lines = capsys.readouterr().err.splitlines()
    (before,), (after,) = ([line for line in lines if f"step {step} of" in line] for step in (50, 60))
    assert before.endswith("of 400, warming up") and " left" in after


@pytest.fixture
def lines_of_a_sweep(monkeypatch, capsys):
    """On a clock that ticks once a look. `speed` gives a job's steps a second from its settings and step."""

    def lines(words, at_once, speed):
        class Timed:
            result = JobResult()

            def __init__(self, call, environment):
                self.steps, self.config, self.runs = 0, call.args[0][0], len(call.args[0])

            def has_ended(self):
                self.steps += speed(self.config, self.steps)
                return self.steps >= self.config.steps * self.runs

        clock = SimpleNamespace(now=0)
        monkeypatch.setattr(workers, "Child", Timed)
        monkeypatch.setattr(workers, "wait_for_any", lambda *_: setattr(clock, "now", clock.now + 1))
        monkeypatch.setattr("ablate.progress.time", SimpleNamespace(monotonic=lambda: clock.now))
        monkeypatch.setattr("ablate.progress._SECONDS_BETWEEN_LINES", (0,))
        workers.run_side_by_side(
            workers.Arrangement(read_sweep(f"{words} out=nowhere".split()).jobs, at_once)
        )
        return capsys.readouterr().err.splitlines()

    return lines


def test_a_sweeps_time_left_does_not_rest_on_the_warm_ups_speed(lines_of_a_sweep):
    words = "steps=400 learn_start=200 gamma=0.8,0.9"
    assert lines_of_a_sweep(words, 2, lambda _, step: 100 if step < 200 else 10)[:3] == [
        "2 runs: step 200 of 800",
        "2 runs: step 400 of 800",
        "2 runs: step 420 of 800, 20 steps/s, 19 s left",
    ]


@pytest.mark.parametrize("order", ["conv,linear", "linear,conv"])
def test_a_sweeps_time_left_minds_that_cells_differ_in_cost(lines_of_a_sweep, order):
    words = f"env=minatar steps=4000 learn_start=100 q={order}"
    lines = lines_of_a_sweep(words, 1, lambda config, _: 100 if config.q.name == "conv" else 400)
    assert len(lines) == 40 + 10
    assert int(lines[1].split()[-3]) == pytest.approx(48, rel=0.4), "by steps alone it is 78 or 18 s"


def test_a_sweeps_time_left_minds_that_an_update_on_one_transition_is_not_free(lines_of_a_sweep):
    words = "env=minatar steps=4000 learn_start=100 replay=off,on seed=[0,1,2,3,4]"
    lines = lines_of_a_sweep(words, 1, lambda config, _: 500 if config.replay.name == "on" else 2000)
    assert int(lines[1].split()[-3]) == pytest.approx(48, rel=0.4)


def test_status_names_a_folder_without_runs(tmp_path):
    with pytest.raises(UsageError, match=r"No run has started in .*rnus"):
        status.describe(tmp_path / "rnus")


def test_plan_leaves_out_what_is_finished_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("ablate.launching.timing._BUDGET_S", 0.02)
    run_job(members_in(tmp_path, "seed=[0,1]"))
    run_job(members_in(tmp_path, "replay=off"))
    before = set(tmp_path.rglob("*"))
    sweep = read_sweep(shlex.split(f"{SHORT} out={tmp_path} replay=on,off target=on,off seed=[0,1]"))
    made = costs.plan_jobs(sweep.jobs, sweep.launcher)
    assert "5 of 8 runs are left, in 3 jobs." in (text := planning.describe(sweep))
    assert [line.split()[0] for line in text.splitlines() if "finished" in line] == ["0", "2"]
    assert set(tmp_path.rglob("*")) == before

    run_job(sweep.jobs[3])
    written = sum(
        path.stat().st_size for path in tmp_path.rglob("*") if path not in before and path.is_file()
    )
    assert made.costs[2].results == pytest.approx(written, rel=0.25)
    assert seconds_needed(sweep.jobs[3], 1, from_step=300) < seconds_needed(sweep.jobs[3], 1)


def test_plan_times_each_distinct_cost_once_and_numbers_the_jobs_as_written(tmp_path, monkeypatch):
    monkeypatch.setattr("ablate.launching.timing._BUDGET_S", 0.02)
    free = "target.period=range(20,420,20) gamma=0.9,0.99 steps=400,800"
    before = timing._time_training.cache_info().misses
    text = planning.describe(
        read_sweep(shlex.split(f"{SHORT} out={tmp_path} {free} batch_size=5,7 seed=0,1,2"))
    )
    assert timing._time_training.cache_info().misses - before == 2
    assert [line.split()[0] for line in text.splitlines()[1:3]] == ["0-2", "3-5"] and "in 160 jobs" in text


def test_plan_schedules_jobs_in_order_and_adds_up_the_largest():
    each = [costs.Cost(seconds, memory, 10, 1) for seconds, memory in ((5, 1), (1, 7), (1, 2), (4, 3))]
    made = costs.Plan(dict(enumerate(each)), at_once=2, threads=1, start_up_s=0.5)
    assert (made.elapsed_s, made.work_s, made.memory, made.disk) == (6.5, 11, 10, 24)


@given(st.lists(st.integers(1, 1000), min_size=1, max_size=20), st.integers(1, 8))
def test_a_schedule_keeps_to_grahams_bounds(seconds, at_once):
    made = costs.Plan({n: costs.Cost(each, 0, 0, 0) for n, each in enumerate(seconds)}, at_once, 1, 0)
    even = sum(seconds) / at_once
    assert max(even, *seconds) <= made.elapsed_s <= even + max(seconds)


def test_the_planned_memory_is_what_a_run_takes_with_this_build_of_torch(tmp_path):
    line = f"device=cpu steps=300 out={tmp_path}"
    train(tmp_path / "compiling")
    # Started by a small process, because a child's peak memory starts from its parent's.
    script = "import sys, timing; print(timing.cost_of(['-m', 'ablate', *sys.argv[1:]]).peak_mb)"
    peak = 1e6 * float(
        subprocess.check_output([sys.executable, "-c", script, *line.split()], cwd=ROOT / "benchmarks")
    )
    assert peak == pytest.approx(memory_needed(cohort_of(line)), rel=0.15)
