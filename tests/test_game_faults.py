"""Illegal moves, rewards that are not finite, and crashes."""

import numpy as np
import pytest
from awkward_games import Collect, Unlucky
from breaking import members_in, outcome, record, stop_at, stop_when
from gymnasium import spaces
from running import cohort_of, rows, train

from ablate import load_policy
from ablate.envs import check_game
from ablate.envs.gym.actions import legal_actions, list_actions
from ablate.envs.lanes import Lanes
from ablate.errors import UsageError
from ablate.launching.job import JobResult, run_job
from ablate.storage.identity import run_folder
from ablate.streams import generator

COLLECT = "env=gym game=awkward_games:Collect-v0"
MASKED = f"{COLLECT} env.action_mask=true"
BRIEF = "q.hidden=[8] batch_size=4"


@pytest.mark.parametrize(
    "line",
    ["", "eval.epsilon=1 seed=[0,1]", "explore=boltzmann actors=3", "explore=noisy", "env.action_repeat=2"],
)
def test_no_illegal_move_is_ever_made(line, tmp_path):
    for run in train(tmp_path, f"{MASKED} {BRIEF} steps=200 {line}"):
        assert {row["score"] for row in rows(run)} == {rows(run)[0]["random_score"]} == {4}
        assert {row["return"] for row in rows(run, "train")} <= {4, None}
    policy, env = load_policy(run), Collect()
    (observation, info), ended = env.reset(), False
    while not ended:
        observation, _, ended, _, info = env.step(policy(observation, info))
    assert list(policy.play(epsilon=0.5))[-1].score == 4


@pytest.mark.parametrize("line", ["", "double=on", "env.max_episode_steps=3"])
def test_an_illegal_actions_value_reaches_neither_the_bootstrap_nor_q_mean(line, tmp_path, monkeypatch):
    """Action 0 is never legal, and is never learned: so its value stays at 100."""
    reset = Collect.reset

    def without_the_first(self, **options):
        reset(self, **options)
        self.mask[0] = 0
        self.left[0] = 0
        return self.left, {"action_mask": self.mask}

    monkeypatch.setattr(Collect, "reset", without_the_first)
    (member,) = members = members_in(tmp_path, f"{MASKED} q=linear gamma=0.5 lr=0.02 steps=1200 {line}")

    def overrate(cohort, count):
        if count == 0:
            online = cohort.agent.learner.online
            weights = online.state_dict(0)
            weights["output.bias"][0] = 100
            online.network.load(online.weights[0], weights)

    stop_when(members, overrate)
    policy = load_policy(run_folder(member))
    q = policy.q_values(np.array([0, 1, 1, 1], np.float32))
    assert q[0] > 90 and q[1:] == pytest.approx([1.75] * 3, abs=0.25)  # 1 + 1/2 + 1/4
    assert 1 <= rows(run_folder(member))[-1]["q_mean"] < 2


def test_a_cut_episode_keeps_its_own_frame_and_mask_though_the_game_reuses_them():
    games = Lanes(cohort_of(f"{MASKED} env.max_episode_steps=2"))
    games.reset("test")
    games.step(np.array([3]))
    assert games.legal.tolist() == [[[True, True, True, False]]]
    (episode,) = games.step(np.array([1])).episodes
    assert episode.last_legal.tolist() == episode.last_frame.tolist() == [1, 0, 1, 0] and games.legal.all()


def test_masks_resume_exactly(tmp_path):
    unbroken, broken = (
        members_in(tmp_path / out, f"{MASKED} {BRIEF} env.max_episode_steps=3") for out in "ab"
    )
    stop_at(broken, 131)
    assert run_job(unbroken) == run_job(broken) == JobResult()
    assert outcome(broken[0]) == outcome(unbroken[0])


def test_a_mask_for_each_choice_of_a_product_allows_their_combinations():
    actions = list_actions(spaces.MultiDiscrete([2, 3]))
    legal = legal_actions({"action_mask": (np.array([0, 1]), np.array([1, 0, 1]))}, 6)
    assert np.array(actions)[legal].tolist() == [[1, 0], [1, 2]]


@pytest.mark.parametrize("mask", [[1, 0], [0, -np.inf, 0], [0, 1, 2]])
def test_what_is_no_mask_is_refused(mask):
    with pytest.raises(UsageError, match="for each of 3 actions"):
        legal_actions({"action_mask": mask}, 3)


@pytest.mark.parametrize(
    ("line", "mend"),
    [(COLLECT, "item . is gone.*Add env.action_mask=true"), ("env=gym env.action_mask=true", "gave no info")],
)
def test_a_mask_that_is_missed_or_missing_is_named_before_training(line, mend):
    (config,) = cohort_of(line)
    with pytest.raises(UsageError, match=mend):
        check_game(config.env, config.game)


def test_a_dead_end_is_named(tmp_path):
    assert "no legal action" in run_job(members_in(tmp_path, f"{MASKED} env.kwargs.stuck=true")).error


def unlucky(out, fault, purpose, at, seeds="[0,1,2]"):
    """A cohort in which only seed 1's game goes wrong."""
    seed = generator(1, f"{purpose}/0", 0).integers(2**31 - 1)
    game = f"game=awkward_games:Unlucky-v0 env.kwargs.fault=\"'{fault}'\" env.kwargs.seeds=[{seed}] env.kwargs.at={at}"
    return members_in(out, f"env=gym {game} {BRIEF} clip_rewards=true seed={seeds}")


@pytest.mark.parametrize(
    ("fault", "purpose", "at", "message"),
    [
        ("nan", "training", 123, "a reward of nan at step 123 of training"),
        ("-inf", "evaluation/400", 3, "a reward of -inf at step 12 of evaluation at step 400"),  # 4 games
        ("blind", "training", 55, "an observation that is not finite at step 55 of training"),
        ("crash", "training", 300, "RuntimeError: the simulator fell over"),
        ("crash", "held-out", 5, "RuntimeError: the simulator fell over"),
    ],
)
def test_a_run_whose_game_goes_wrong_fails_alone(fault, purpose, at, message, tmp_path, capsys):
    members = unlucky(tmp_path / "a", fault, purpose, at)
    assert message in run_job(members).error
    runs = [record(run_folder(member)) for member in members]
    assert [run["status"] for run in runs] == ["finished", "failed", "finished"] and message in runs[1][
        "error"
    ]
    said = capsys.readouterr().err
    assert "seed=1 failed alone" in said and ("Traceback" in said) == (fault == "crash")
    assert not (run_folder(members[1]) / "model.pt").exists()
    others = unlucky(tmp_path / "b", fault, purpose, at, "[0,2]")
    assert run_job(others) == JobResult()
    assert list(map(outcome, others)) == list(map(outcome, members[::2]))


def test_a_run_by_itself_fails_in_the_same_words(tmp_path):
    (member,) = members = unlucky(tmp_path, "nan", "training", 123, "1")
    assert "a reward of nan at step 123 of training" in run_job(members).error
    assert record(run_folder(member))["status"] == "failed"


def test_a_member_that_crashed_once_goes_on_from_its_last_save(tmp_path, monkeypatch, capsys):
    members, unbroken = (unlucky(tmp_path / out, "crash", "training", 150) for out in "ab")
    stop_at(members, 100)
    stop_at(members, 300)
    assert [record(run_folder(member))["status"] for member in members] == ["running", "failed", "running"]
    reset = Unlucky.reset
    monkeypatch.setattr(
        Unlucky, "reset", lambda self, **options: setattr(self, "seeds", []) or reset(self, **options)
    )
    capsys.readouterr()
    assert run_job(members) == run_job(unbroken) == JobResult()
    assert [line.split()[-1] for line in capsys.readouterr().err.splitlines() if "resuming" in line] == [
        "300",
        "100",
    ]
    assert list(map(outcome, members)) == list(map(outcome, unbroken))
