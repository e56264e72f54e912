"""How runs are cut into jobs, and how jobs share the cores, the memory and the GPUs."""

import shlex
import time
from functools import cache
from operator import gt

import gymnasium
import psutil
import pytest
from gymnasium.envs.classic_control import CartPoleEnv
from hypothesis import given
from hypothesis import strategies as st

from ablate.errors import UsageError
from ablate.launching import machine, workers
from ablate.launching.crowd import among_the_others
from ablate.launching.gpus import Card, free_seat
from ablate.launching.job import JobResult
from ablate.launching.local import arrange
from ablate.launching.packing import pack
from ablate.launching.resources import gpu_memory_needed, memory_needed, threads_for
from ablate.storage.identity import run_folder
from ablate.sweeps.prepare import spec_of
from ablate.sweeps.sweep import read_sweep

ATARI = "env=atari replay.capacity=1000 device=cpu"


@cache
def jobs_of(line):
    return read_sweep(shlex.split(line)).jobs


def sizes(jobs):
    return [len(job) for job in jobs]


@pytest.fixture
def cores(monkeypatch):
    return lambda count: monkeypatch.setattr("joblib.cpu_count", lambda: count)


@pytest.mark.parametrize(
    ("line", "count", "expected"),
    [
        ("seed=0,1,2", 8, [3]),
        ("seed=range(30) lr=1e-3,1e-4", 1, [60]),
        ("env=gym seed=range(32)", 2, [16, 16]),
        (f"env=gym seed={list(range(32))}".replace(", ", ","), 2, [16, 16]),
        ("seed=range(150)", 2, [38, 37, 38, 37]),
        ("seed=0,1,2 replay=on,off", 2, [3, 3]),
        ("env=minatar steps=1000 seed=[0,1,2,3,4]", 8, [1] * 5),
        (f"{ATARI} seed=0,1,2", 1, [1, 1, 1]),
        (f"{ATARI} seed=[0,1,2]", 1, [3]),
        (f"{ATARI} seed=[0,1,2]", 2, [1, 1, 1]),
        (f"{ATARI} seed=[0,1,2] target=on,off", 2, [1] * 6),
    ],
)
def test_seeds_train_together_where_that_pays_and_spread_over_idle_cores(line, count, expected, cores):
    cores(count)
    assert sizes(arrange(jobs_of(f"{line} device=cpu"), -1).jobs) == expected


def test_with_no_flag_the_launcher_uses_every_core():
    assert read_sweep(["seed=range(32)"]).launcher.n_jobs == -1
    assert read_sweep(["hydra/launcher=basic"]).launcher.n_jobs == 1


def test_a_slow_environment_gains_nothing_from_a_cohort():
    class Slow(CartPoleEnv):
        def step(self, action):
            time.sleep(0.004)
            return super().step(action)

    gymnasium.register("SlowToStep-v0", Slow)
    assert sizes(pack(jobs_of("env=gym game=SlowToStep-v0 seed=0,1,2"))) == [1, 1, 1]


@given(st.sets(st.integers(0, 79), min_size=1), st.integers(1, 9), st.floats(0.3e9, 20e9), st.booleans())
def test_packing_keeps_each_run_once_and_among_its_like(chosen, places, memory, insist):
    whole = jobs_of("steps=1e6 replay.capacity=1e6 gamma=0.9,0.99 seed=range(20) lr=1e-3,1e-4")
    jobs = [whole[number] for number in chosen]
    packed = pack(jobs, places, memory, insist)
    assert sorted(run_folder(m) for job in packed for m in job) == sorted(run_folder(job[0]) for job in jobs)
    assert all(len({member.gamma for member in job}) == 1 for job in packed)
    assert all(len(job) == 1 or memory_needed(job) <= memory / places for job in packed)
    assert not insist or len(packed) >= min(places, len(jobs))


def test_workers_share_the_allotted_cores_and_memory(monkeypatch, cores):
    jobs = jobs_of(f"{ATARI} seed=0,1,2,3")
    config = jobs[0][0]

    def workers_and_threads():
        arranged = arrange(jobs, -1)
        return arranged.workers, threads_for(
            config, spec_of(config), machine.allotted_cores() // arranged.shares
        )

    cores(64)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "4")
    assert workers_and_threads() == (4, 1)
    with monkeypatch.context() as rerun:
        rerun.setattr("ablate.launching.job.is_done", lambda member: member.seed > 0)
        assert workers_and_threads() == (1, 1)  # a rerun's last job must round as it would have
    monkeypatch.setenv("SLURM_MEM_PER_NODE", str(int(2.5 * memory_needed([config])) >> 20))
    assert workers_and_threads() == (2, 2)


@pytest.mark.parametrize(
    ("own", "limits"),
    [
        ("0::/job/step", {"job/memory.max": 2**30, "job/step/memory.max": "max"}),
        ("4:cpu,memory:/job/step\n3:pids:/\n0::/", {"cpu,memory/job/memory.limit_in_bytes": 2**30}),
        ("4:memory:/seen/from/the/host", {"memory/memory.limit_in_bytes": 2**30}),
    ],
)
def test_a_cgroups_limit_is_seen_in_both_versions(own, limits, tmp_path, monkeypatch):
    for name, text in {"own": own, **limits}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "_OWN_CGROUPS", tmp_path / "own")
    assert machine.allotted_memory() == 2**30


def on_cards(line, cards, cores_count, cores):
    """The survey of the cards is the one thing made up."""
    cores(cores_count)
    return arrange(jobs_of(line), -1, lambda survey: cards)


def test_jobs_spread_over_the_cards_as_their_memory_allows(cores, monkeypatch):
    line = "env=atari replay.capacity=1000 gamma=range(0.5,0.75,0.01)"
    each = gpu_memory_needed(jobs_of(line)[0])
    cards = [Card(0, int(3.5 * each)), Card(1, int(1.5 * each)), Card(2, 9 * each, is_exclusive=True)]
    arranged, started = on_cards(line, cards, 32, cores), []

    class Idle:
        steps, result = 0, JobResult()

        def __init__(self, call, environment):
            started.append(environment["CUDA_VISIBLE_DEVICES"])
            self.process = type("Process", (), {"sentinel": None})

        def has_ended(self):
            return self is next(iter(pool.running))

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,GPU-5f,7")
    monkeypatch.setattr(workers, "Child", Idle)
    monkeypatch.setattr(workers, "wait_for_any", lambda *_: None)
    pool = workers.Pool(arranged)
    while pool.start_next():
        pass
    assert started == ["4", "GPU-5f", "7", "4", "4"]
    pool.collect()
    assert pool.start_next() and not pool.start_next() and started[-1] == "4"


@pytest.mark.parametrize("seeds", ["range(12)", "[0,1,2,3,4,5,6,7,8,9,10,11]"])
def test_a_gpus_runs_form_a_cohort_for_each_core_however_they_were_written(seeds, cores):
    line = f"env=atari replay.capacity=1000 seed={seeds}"
    assert sizes(on_cards(line, [Card(0, 10**11)], 4, cores).jobs) == [3, 3, 3, 3]


def test_runs_that_stay_on_the_cpu_go_one_by_one_beside_a_gpus_cohorts(cores):
    jobs = on_cards(
        "env=atari replay.capacity=1000 seed=[0,1,2] q=conv,linear", [Card(0, 10**11)], 2, cores
    ).jobs
    assert [(job[0].q.name, len(job)) for job in jobs] == [("conv", 3), *[("linear", 1)] * 3]


def test_a_cohort_is_cut_to_fit_the_card(cores):
    line = "env=atari replay.capacity=1000 seed=[0,1,2,3,4,5,6,7]"
    room_for_two = gpu_memory_needed(jobs_of(line)[0][:2]) + 1
    arranged = on_cards(line, [Card(0, room_for_two)], 2, cores)
    assert (sizes(arranged.jobs), arranged.workers) == ([2, 2, 2, 2], 1)
    with pytest.raises(UsageError, match="of GPU memory, and device=auto has 100 MB free"):
        on_cards(line, [Card(0, 10**8)], 16, cores)


def test_a_job_pinned_to_a_card_waits_for_that_card():
    job, cards = jobs_of("device=cuda:1")[0], [Card(0, 10**11), Card(1, 10**9)]
    assert (seat := free_seat(job, cards, [])).card == cards[1]
    assert free_seat(job, cards, [seat]) is None


@pytest.mark.parametrize(
    ("card", "expected"), [(Card(0, 10**11), 2), (Card(0, 10**11, is_exclusive=True), 0)]
)
def test_a_plan_times_a_job_while_those_that_share_its_card_train(card, expected, cores, tmp_path):
    """Where the card is made up, the others train on the CPU."""
    line = f"env=atari replay.capacity=1000 seed=range(3) out={tmp_path}"

    def others():
        return [process for server in psutil.Process().children() for process in server.children()]

    with among_the_others(on_cards(line, [card], 3, cores)):
        before = [process.cpu_times().user for process in others()]
        time.sleep(0.5)
        after = [process.cpu_times().user for process in others()]
    assert sum(map(gt, after, before, strict=True)) == expected
    assert not others() and not list(tmp_path.iterdir())
