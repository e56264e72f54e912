import resource
import shutil
import signal
import subprocess
import sys
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import torch
from breaking import members_in, outcome, record, stop_at, stop_when
from hypothesis import given, settings
from hypothesis import strategies as st
from running import ROOT, weights

from ablate.launching.job import JobResult, run_job
from ablate.storage.archive import Damaged, read_archive, write_archive
from ablate.storage.identity import run_folder

PAIR = "seed=[0,1] replay.capacity=120"


def moved(members, out):
    return [member.model_copy(update={"out": str(out)}) for member in members]


def finish(members):
    assert run_job(members) == JobResult()
    return list(map(outcome, members))


def saved(member, pattern="*"):
    return sorted((run_folder(member) / "checkpoint").glob(pattern))


@pytest.fixture(scope="module")
def unbroken_pair(tmp_path_factory):
    members = members_in(tmp_path_factory.mktemp("unbroken"), PAIR)
    return members, finish(members)


@pytest.mark.parametrize(
    "line",
    [
        "replay=prioritized double=on replay.capacity=100 seed=[0,1] lr=[1e-3,1e-2]",
        "replay=off target=off history=3 env.max_episode_steps=5",
        "env=gym update_every=4 q.hidden=[8] replay.capacity=100 precision=bf16",
    ],
)
def test_stops_at_any_safe_points_change_nothing(line, tmp_path):
    unbroken = members_in(tmp_path, line)
    expected = finish(unbroken)

    @settings(max_examples=4)
    @given(st.lists(st.integers(0, 130), min_size=3, max_size=3))
    def check(gaps):
        with TemporaryDirectory() as out:
            members = moved(unbroken, out)
            for gap in gaps:
                assert stop_when(members, lambda _, count, gap=gap: count == gap).signal
            assert finish(members) == expected

    check()


def test_atari_resumes_inside_an_evaluation_with_sticky_actions_and_a_step_in_flight(tmp_path, capsys):
    line = "env=atari game=qbert env.sticky=0.25 env.max_episode_steps=60 q=linear threads=2 steps=240 batch_size=4"
    unbroken = members_in(tmp_path / "a", line)
    members, threads = moved(unbroken, tmp_path / "b"), torch.get_num_threads()
    stop_when(members, lambda cohort, _: cohort.step == 200 and cohort.evaluation.ticks == 25)
    assert saved(members[0], "state-*200-evaluating-*25.npz")
    assert finish(members) == finish(unbroken)
    assert "resuming from step 200" in capsys.readouterr().err
    torch.set_num_threads(threads)


def test_sigkill_at_random_moments_changes_nothing():
    cases = ["catch replay=on seed=[1,2]", "minatar replay=off seed=0", "atari replay=on seed=0"]
    script = [sys.executable, ROOT / "benchmarks" / "faults.py", "--kills=4", "--seed=1"]
    done = subprocess.run([*script, *(f"--case={case}" for case in cases)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.splitlines()[-1].startswith("4 kills")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR2])
def test_a_signal_saves_and_leaves_the_run_unfinished(number, tmp_path):
    (member,) = members = members_in(tmp_path)
    stop_at(members, 123, number)
    run = record(run_folder(member))
    assert (run["status"], run["step"], run["stopped_by"]) == ("running", 123, number.name)
    assert saved(member, "state-*123-training.npz")
    assert not (run_folder(member) / "model.pt").exists()


def test_a_save_writes_only_new_transitions_and_a_finished_run_need_keep_none(tmp_path):
    (member,) = members = members_in(tmp_path, "replay.capacity=100 checkpoint.keep=false")
    for step in (60, 120, 180, 240, 300):
        stop_at(members, step)
    lengths = {path.name: len(read_archive(path)["table"]) for path in saved(member, "memory-*")}
    assert lengths == {"memory-120-181.npz": 61, "memory-180-241.npz": 61, "memory-240-301.npz": 61}
    finish(members)
    assert not (run_folder(member) / "checkpoint").exists()


def test_a_cohort_that_died_half_way_through_a_save_goes_on_together(unbroken_pair, tmp_path, capsys):
    members = moved(unbroken_pair[0], tmp_path)
    stop_at(members, 100)
    stop_at(members, 300)
    saved(members[1], "state-*")[-1].unlink()
    capsys.readouterr()
    assert finish(members) == unbroken_pair[1]
    assert capsys.readouterr().err.count("resuming from step 100") == 1


def test_a_cohort_that_died_among_its_last_files_has_nothing_left_to_compute(unbroken_pair, tmp_path, capsys):
    members = moved(unbroken_pair[0], tmp_path)
    (run_folder(members[1]) / "model.pt").mkdir(parents=True)  # so that writing it fails
    assert run_job(members).error
    assert [record(run_folder(member))["status"] for member in members] == ["finished", "failed"]
    (run_folder(members[1]) / "model.pt").rmdir()
    assert finish(members) == unbroken_pair[1]
    assert "resuming from step 400" in capsys.readouterr().err


def test_members_saved_in_other_cohorts_go_on_from_their_own_saves(tmp_path, capsys):
    unbroken = members_in(tmp_path / "a", "seed=[0,1,2,3] replay.capacity=250")
    members = moved(unbroken, tmp_path / "b")
    stop_at(members[:1], 70)
    stop_at(members[:1], 150)
    stop_at(members[1:3], 100)
    stop_at(members[1:2], 150)
    stop_at(members[:2], 220)  # one save of two members whose memories were cut at different steps
    capsys.readouterr()
    finish(members)
    said = [line.rpartition(" ")[2] for line in capsys.readouterr().err.splitlines() if "resuming" in line]
    assert said == ["220", "100"]
    finish(unbroken)
    for ours, theirs in zip(members, unbroken, strict=True):
        torch.testing.assert_close(weights(run_folder(ours)), weights(run_folder(theirs)), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("pattern", "harm", "origin"),
    [
        ("state-*", lambda path: path.write_bytes(path.read_bytes()[:500]), "the save before"),
        ("memory-*-301.npz", lambda path: path.unlink(), "the save before"),
        ("*", lambda path: [each.write_text("") for each in path.parent.iterdir()], "its start"),
    ],
)
def test_a_damaged_checkpoint_is_named_and_the_run_goes_on(pattern, harm, origin, tmp_path, capsys):
    unbroken = members_in(tmp_path / "a")
    members = moved(unbroken, tmp_path / "b")
    stop_at(members, 100)
    stop_at(members, 300)
    harm(damaged := saved(members[0], pattern)[-1])
    assert finish(members) == finish(unbroken)
    assert f"{damaged} is damaged or missing. That run goes on from {origin}" in capsys.readouterr().err


def test_any_changed_byte_is_noticed_or_harmless(tmp_path):
    path = tmp_path / "state.npz"
    write_archive(path, {"step": 7, "weights": np.arange(5.0)})
    whole, noticed = path.read_bytes(), 0
    for position in range(len(whole)):
        for flip in (0x01, 0x08, 0x0C, 0x0E, 0xFF):  # three of them turn "stored" into a kind of compression
            path.write_bytes(whole[:position] + bytes([whole[position] ^ flip]) + whole[position + 1 :])
            try:
                state = read_archive(path)
            except Damaged:
                noticed += 1
            else:
                assert (state["step"], state["weights"].tolist()) == (7, [0, 1, 2, 3, 4])
    assert noticed > len(whole)


def test_opening_a_checkpoint_executes_no_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    np.savez(tmp_path / "state.npz", outline=np.array([Trap()], object))
    with pytest.raises(Damaged):
        read_archive(tmp_path / "state.npz")
    assert not (tmp_path / "sprung").exists()


def test_a_full_disk_is_named_and_loses_neither_saves_nor_finished_runs(unbroken_pair, tmp_path, capsys):
    shutil.copytree(unbroken_pair[0][0].out, tmp_path, dirs_exist_ok=True)
    finished, members = moved(unbroken_pair[0], tmp_path), members_in(tmp_path, "seed=5")
    stop_at(members, 100)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))  # less than a save
    try:
        result = stop_when(members, lambda cohort, _: cohort.step == 300)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    said = capsys.readouterr().err
    assert result.exit_status == 1 and "The disk is full" in said and "Traceback" not in said
    assert record(run_folder(members[0]))["status"] == "failed"
    assert finish(members) == finish(moved(members, tmp_path / "unbroken"))
    assert "resuming from step 100" in capsys.readouterr().err
    assert list(map(outcome, finished)) == unbroken_pair[1]
