"""Whole runs: what they learn, what they record, and what must not change them."""

import itertools
import json
from unittest.mock import patch

import numpy as np
import pytest
import torch
from running import cohort_of, rows, same_weights, train

from ablate import load_policy
from ablate.envs.lanes import Lanes
from ablate.learning.agent import Agent
from ablate.learning.build import build_learner
from ablate.learning.targets import FrozenTarget
from ablate.replay.memory import Memory
from ablate.sweeps.prepare import spec_of
from ablate.training.evaluation import Evaluation


def status(run):
    return json.loads((run / "run.json").read_text())["status"]


def test_lineworld_is_solved_and_q_approaches_the_exact_values(tmp_path):
    runs = train(tmp_path, "env=lineworld steps=3000 eval.every=3000 target.period=100 seed=[0,1,2,3,4]")
    run = sorted(runs, key=lambda each: rows(each)[-1]["q_error"])[2]  # the median: Adam has brief spikes
    exact = [[0.3122, 0.458], [0.3122, 0.62], [0.458, 0.8], [0.62, 1.0]]
    policy, last = load_policy(run), rows(run)[-1]
    error = np.abs(policy.q_values(np.arange(4)[:, None]) - exact)
    assert last["score"] == pytest.approx(0.7) == list(policy.play())[-1].score
    assert error.max() < 0.05
    assert last["q_error"] == pytest.approx(error.mean(), abs=1e-6)


def test_the_full_agent_learns_catch(tmp_path):
    (run,) = train(
        tmp_path,
        "steps=24000 learn_start=1000 eval.every=24000 eval.steps=900 epsilon.steps=8000 target.period=400",
    )
    first, last = rows(run)
    assert first["score"] < -0.5 and last["score"] > 0.5


def test_a_switch_changes_nothing_but_its_own_part(tmp_path):
    """With random actions only, what is played cannot depend on what is learned."""
    runs = {
        cell: train(tmp_path, "replay={} target={} q={} epsilon.end=1".format(*cell))[0]
        for cell in itertools.product(("on", "off"), ("on", "off"), ("conv", "linear", "mlp"))
    }
    for (replay, _, q), run in runs.items():
        full = runs["on", "on", q]
        spent = [(row["step"], row["frames"], row["updates"], row["samples"]) for row in rows(run)]
        batch = 32 if replay == "on" else 4
        assert spent == [(0, 0, 0, 0), (200, 200, 38, 38 * batch), (400, 400, 88, 88 * batch)]
        assert rows(run)[0] == rows(full)[0], "the same first weights, held-out states and evaluation"
        assert [r["return"] for r in rows(run, "train")] == [
            r["return"] for r in rows(runs["on", "on", "conv"], "train")
        ]
        assert run == full or not same_weights(run, full)


@pytest.mark.parametrize(
    "line",
    ["", "replay=off target=off q=linear", "env=minatar replay=prioritized double=on steps=120", "env=gym"],
)
def test_a_cohorts_member_has_the_bits_of_the_same_run_alone(tmp_path, line):
    together = train(tmp_path / "together", f"{line} seed=[3,4] lr=[1e-3,5e-4]")[-1]
    (alone,) = train(tmp_path / "alone", f"{line} seed=4 lr=5e-4")
    assert together.relative_to(tmp_path / "together") == alone.relative_to(tmp_path / "alone")
    assert same_weights(together, alone) and rows(together) == rows(alone)


ATARI = "env=atari steps=90 batch_size=4 env.max_episode_steps=40"


@pytest.mark.parametrize("line", ["seed=[0,1]", "env=minatar steps=150", ATARI])
def test_a_run_repeats_bit_for_bit_however_it_is_evaluated(tmp_path, line):
    first, second = train(tmp_path / "a", line)[-1], train(tmp_path / "b", line)[-1]
    other = train(tmp_path / "c", f"{line} eval.every=70 eval.steps=50 eval.epsilon=0.3 eval.held_out=7")[-1]
    assert same_weights(first, second) and same_weights(first, other)
    assert (first / "evals.csv").read_bytes() == (second / "evals.csv").read_bytes()


def test_the_last_step_is_evaluated_and_atari_frames_are_counted_apart(tmp_path):
    (run,) = train(tmp_path, f"{ATARI} q=linear eval.every=40")
    assert [(row["step"], row["frames"]) for row in rows(run)] == [(0, 0), (40, 160), (80, 320), (90, 360)]


def test_copies_and_updates_keep_schedules_of_their_own(tmp_path, monkeypatch):
    steps, events = [], []
    monkeypatch.setattr(Memory, "add", lambda *given, add=Memory.add: (steps.append(1), add(*given)))
    monkeypatch.setattr(FrozenTarget, "renew", lambda self: events.append(("copy", len(steps))))
    monkeypatch.setattr(Agent, "learn", lambda self, step: events.append(("update", len(steps))))
    train(tmp_path, "steps=28 learn_start=0 target.period=7 update_every=4")
    assert [step for kind, step in events if kind == "copy"] == [7, 14, 21, 28]
    assert [step for kind, step in events if kind == "update"] == [4, 8, 12, 16, 20, 24, 28]


def test_epsilon_is_one_until_learning_starts_and_then_falls_as_in_the_paper():
    (config,) = cohort_of("env=atari")
    steps = (1, 50_000, 550_000, 1_050_000, 9_000_000)
    assert [config.epsilon_at(step) for step in steps] == pytest.approx([1, 1, 0.55, 0.1, 0.1])


def test_a_diverged_run_is_recorded_and_its_cohort_goes_on_untouched(tmp_path):
    healthy, diverged = train(tmp_path / "a", "loss=mse lr=[1e-3,1e30]")
    same_size = train(tmp_path / "b", "loss=mse lr=[1e-3,2e-3]")[0]
    assert (status(healthy), status(diverged)) == ("finished", "diverged")
    assert [row["step"] for row in rows(diverged)] == [0]
    assert same_weights(healthy, same_size)


def test_evaluation_does_not_favour_short_episodes():
    """Half of the episodes last 2 steps and half 40, and a step scores 1: the true mean is 21."""
    members = cohort_of(
        f"env=gym game=toy_games:ShortOrLong-v0 eval.steps=100 seed={list(range(100))}".replace(", ", ",")
    )
    games = Lanes(members, width=8)
    zeros = np.zeros((100, 8, 2), np.float32)
    evaluation = Evaluation(members, games, lambda states: zeros, 0, np.ones(100, bool))
    evaluation.play(lambda: None)
    assert np.mean([evaluation.result(member)["score"] for member in range(100)]) == pytest.approx(
        21, abs=2.5
    )


def test_the_authors_initialisation_is_uniform_within_one_over_the_root_of_fan_in():
    members = cohort_of("env=atari q.init=paper")
    learner = build_learner(members, spec_of(members[0]), torch.device("cpu"))
    first = learner.online.state_dict(0)
    shapes = [(32, 4, 8, 8), (64, 32, 4, 4), (64, 64, 3, 3), (512, 3136), (4, 512)]
    for shape, (name, weight) in zip(shapes, list(first.items())[::2], strict=True):
        bound = np.prod(shape[1:]) ** -0.5
        assert weight.shape == shape
        assert weight.std().item() == pytest.approx(bound / 3**0.5, rel=0.05)
        assert max(weight.abs().max(), first[name.replace("weight", "bias")].abs().max()) <= bound * 1.000001


def test_he_weights_have_variance_two_over_fan_in_and_no_bias():
    members = cohort_of("env=atari")
    learner = build_learner(members, spec_of(members[0]), torch.device("cpu"))
    for name, values in learner.online.state_dict(0).items():
        expected = 2 / values[0].numel() if name.endswith("weight") else 0
        assert values.square().mean().item() == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("line", ["", "n_step=3 actors=3 learn_start=3", "replay.capacity=40 history=3"])
def test_reading_a_minibatch_ahead_changes_nothing(tmp_path, line):
    line = f"update_every=4 batch_size=8 env.max_episode_steps=7 {line} seed=[0,1]"
    with patch.object(Memory, "are_complete", autospec=True, side_effect=Memory.are_complete) as asked:
        plain = train(tmp_path / "plain", f"{line} threads=1")[1]
        assert not asked.called
        ahead = train(tmp_path / "ahead", f"{line} threads=2")[1]
        assert asked.call_count > 80
    assert same_weights(plain, ahead) and rows(plain) == rows(ahead)
