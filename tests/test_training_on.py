"""More steps go on from the finished shorter run."""

import pytest
from breaking import members_in, outcome, stop_at, stop_when
from hypothesis import given
from hypothesis import strategies as st
from running import rows

from ablate.launching.job import JobResult, run_job
from ablate.storage.identity import run_folder
from ablate.sweeps.prepare import spec_of
from ablate.training import keeping, saves
from ablate.training.training_log import spacing
from ablate.training.training_on import first_steps

SMALL = "q.hidden=[8] batch_size=4"


def trained(out, line):
    members = members_in(out, f"{SMALL} {line}")
    assert run_job(members) == JobResult()
    return members


def outcomes(out, line):
    return list(map(outcome, trained(out, line)))


def contents(member):
    return {path: path.read_bytes() for path in run_folder(member).rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("line", "lengths"),
    [
        ("seed=[0,1] lr=[1e-3,1e-2]", (400, 800)),
        (
            "replay.capacity=100 history=3 eval.every=500",
            (901, 1030, 1700),
        ),  # past a probe of the diagnostics
        ("env=gym replay=off target=off", (30, 333)),
        ("env=gym n_step=3 actors=4 explore=noisy head=quantile target=soft", (202, 450)),
        ("env=gym game=awkward_games:Collect-v0 env.action_mask=true env.max_episode_steps=3", (130, 300)),
        ("replay=prioritized replay.beta=1 replay.capacity=100", (250, 400)),
        ("env=lineworld update_every=50 eval.every=5000", (9_876, 12_345, 31_007)),  # ever fewer marks
        (
            "env=atari env.max_episode_steps=40 q=linear update_every=100 eval.every=1000 eval.steps=1",
            (90, 1010),
        ),
    ],
)
def test_training_on_gives_the_unbroken_run_and_leaves_the_shorter_alone(line, lengths, tmp_path, capsys):
    line += " checkpoint.keep=true"
    first = trained(tmp_path / "grown", f"{line} steps={lengths[0]}")[0]
    before = contents(first)
    for steps in lengths[1:]:
        capsys.readouterr()
        grown = outcomes(tmp_path / "grown", f"{line} steps={steps}")
    assert f"training on from the finished run at step {lengths[-2]:,}" in capsys.readouterr().err
    assert grown == outcomes(tmp_path / "unbroken", f"{line} steps={lengths[-1]}")
    assert contents(first) == before


def test_it_does_not_repeat_the_shorter_runs_steps(tmp_path):
    trained(tmp_path, "steps=300")
    members, seen = members_in(tmp_path, f"{SMALL} steps=400"), set()
    assert first_steps(members) == [300]
    stop_when(members, lambda cohort, _: seen.add(cohort.step))
    assert seen == set(range(301, 401))


def test_new_seeds_and_stops_on_either_side_change_nothing(tmp_path):
    shorter = members_in(tmp_path / "a", f"{SMALL} steps=250 seed=[0,1]")
    stop_at(shorter, 100)
    stop_at(shorter, 250)  # inside its last evaluation
    trained(tmp_path / "a", "steps=250 seed=[0,1]")
    stop_at(members_in(tmp_path / "a", f"{SMALL} steps=500 seed=[1,2]"), 320)
    line = "steps=500 seed=[0,1,2]"
    assert first_steps(members_in(tmp_path / "a", f"{SMALL} {line}")) == [250, 320, 0]
    assert outcomes(tmp_path / "a", line) == outcomes(tmp_path / "b", line)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("lr_schedule=linear", "the learning rate depends on steps"),
        ("replay=prioritized", "the importance weights depend on steps"),
        ("replay=prioritized replay.beta=1", "never filled"),
        ("checkpoint.keep=false", "it kept no checkpoint"),
        ("env=gym optimizer=sgd lr=[1e-3,1e9]", "it diverged"),
    ],
)
def test_where_it_cannot_it_says_so_and_starts_afresh(line, reason, tmp_path, capsys):
    trained(tmp_path / "a", f"{line} steps=200")
    grown = outcomes(tmp_path / "a", line)
    (said,) = (line for line in capsys.readouterr().err.splitlines() if "starting afresh" in line)
    assert "run of 200 steps" in said and reason in said
    unbroken = outcomes(tmp_path / "b", line)
    assert (
        grown[0] == unbroken[0] and grown[-1][1:] == unbroken[-1][1:]
    )  # a diverged run's weights mean nothing


@pytest.mark.parametrize("pattern", ["state-*", "memory-*"])
def test_a_damaged_kept_checkpoint_costs_only_time(pattern, tmp_path, capsys):
    (shorter,) = trained(tmp_path / "a", "steps=200")
    next(saves.folder_of(shorter).glob(pattern)).write_text("cut")
    assert outcomes(tmp_path / "a", "") == outcomes(tmp_path / "b", "")
    assert "damaged" in capsys.readouterr().err


def test_other_settings_or_fewer_steps_are_another_run(tmp_path):
    trained(tmp_path, "steps=200")
    for line in ("gamma=0.9", "seed=1", "eval.every=100", "steps=150"):
        assert first_steps(members_in(tmp_path, f"{SMALL} {line}")) == [0]


def size_of(member):
    return sum(path.stat().st_size for path in saves.folder_of(member).glob("*"))


def test_auto_keeps_what_is_small_once_compressed(tmp_path, monkeypatch):
    monkeypatch.setattr(keeping, "WORTH_COMPRESSING", (0, 1e9))
    monkeypatch.setattr(keeping, "SMALL_BYTES", 100e3)
    line = "env=minatar q=mlp update_every=20"
    (kept,) = trained(tmp_path / "a", f"{line} q.hidden=[2]")
    assert 0 < size_of(kept) < 100e3 < kept.steps * spec_of(kept).frame_bytes
    longer = f"{line} q.hidden=[2] steps=500"
    assert outcomes(tmp_path / "a", longer) == outcomes(tmp_path / "b", longer)
    large = "env=gym game=toy_games:Planes-v0 q=linear steps=600"  # noise, which does not compress
    assert size_of(trained(tmp_path / "c", large)[0]) == 0
    assert size_of(trained(tmp_path / "d", f"{large} checkpoint.keep=true")[0]) > 100e3


def test_by_default_atari_keeps_nothing_and_the_small_games_do(tmp_path):
    lines = ("env=atari steps=1e7", "env=minatar steps=5e6", "env=gym steps=60000", "steps=40000")
    members = [members_in(tmp_path, line)[0] for line in lines]
    assert [keeping.may_keep(member, spec_of(member)) for member in members] == [False, True, True, True]


def test_a_kept_checkpoint_mends_a_cut_record_without_training(tmp_path, capsys):
    (member,) = trained(tmp_path, "steps=250")
    whole = outcome(member)
    (run_folder(member) / "evals.csv").write_text("step\n")
    assert outcomes(tmp_path, "steps=250") == [whole]
    assert "resuming from step 250" in capsys.readouterr().err


@given(st.integers(1, 10**12), st.integers(0, 10**12))
def test_any_longer_runs_rows_end_on_a_shorter_runs_marks(steps, more):
    (marks, rows), (longer_marks, longer_rows) = spacing(steps), spacing(steps + more)
    assert longer_rows % marks == longer_marks % marks == 0
    assert steps // marks <= 10_000 and min(steps, 50) <= -(-steps // rows) <= 100


def test_the_rows_count_every_episode_once(tmp_path):
    (member,) = trained(tmp_path, "env=gym game=toy_games:Counter-v0 steps=10250 update_every=500")
    written = rows(run_folder(member), "train")
    assert [row["step"] for row in written] == [*range(110, 10250, 110), 10250]
    assert sum(row["episodes"] for row in written) == 10250 // 3 and {row["return"] for row in written} == {3}
