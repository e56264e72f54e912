"""The diagnostics against values worked out by hand, and the effects that they should show."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from running import cohort_of, rows, same_weights, train
from scipy.stats import ttest_rel

from ablate.envs.lanes import Episode, Outcome
from ablate.learning.build import build_agent
from ablate.sweeps.prepare import spec_of
from ablate.training import diagnostics
from ablate.training.evaluation import Overestimation
from ablate.training.held_out import HeldOut

VALUE = st.floats(-5, 5, allow_subnormal=False)


@given(
    st.lists(st.lists(st.tuples(VALUE, VALUE), min_size=1, max_size=6), min_size=1, max_size=4),
    st.floats(0, 1, allow_subnormal=False),
)
def test_overestimation_is_predicted_q_minus_the_discounted_return(lives, gamma):
    measure, excesses = Overestimation((1, 1), gamma), []
    for life in lives:
        for index, (predicted, reward) in enumerate(life):
            outcome = Outcome(None, np.array([reward]), np.array([index == len(life) - 1]), None, [])
            measure.add(np.array([[predicted]]), outcome, np.array([[True]]))
            excesses.append(predicted - sum(gamma**k * r for k, (_, r) in enumerate(life[index:])))
    assert measure.mean(0) == pytest.approx(np.mean(excesses), abs=1e-9)


def test_a_right_prediction_of_a_cut_episode_is_no_overestimation():
    measure = Overestimation((1, 1), 0.9)
    for ended in ([], [], [Episode(0, 3, True, None)]):
        measure.add(
            np.array([[10.0]]), Outcome(None, np.ones(1), np.zeros(1, bool), None, ended), np.array([[True]])
        )
    assert measure.mean(0) == pytest.approx(0)


def test_double_dqn_lowers_overestimation_under_noisy_rewards(tmp_path):
    line = (
        "env=gym game=toy_games:NoisyChoice-v0 steps=1200 eval.every=300 eval.steps=300 replay.capacity=200"
    )
    line += " batch_size=8 lr=0.03 q=linear epsilon.end=1 seed=[0,1,2,3,4,5,6,7,8,9]"
    plain, double = (
        [
            np.mean([row["overestimation"] for row in rows(run)[1:]])
            for run in train(tmp_path, f"{line} double={d}")
        ]
        for d in ("off", "on")
    )
    assert np.mean(plain) > 0
    assert ttest_rel(double, plain).confidence_interval().high < 0


def test_double_without_a_target_network_is_the_same_algorithm(tmp_path):
    assert same_weights(train(tmp_path, "target=off")[0], train(tmp_path, "target=off double=on")[0])


def test_replay_and_the_target_network_show_in_the_diagnostics(tmp_path):
    line = "env=minatar q=linear steps=2000 eval.every=2000 replay.capacity=400 target.period=200 lr=1e-2"
    full, no_replay, no_target = (
        rows(train(tmp_path, f"{line} {cell}")[0])[-1]
        for cell in ("", "replay=off replay.window=4", "target=off")
    )
    assert (no_replay["sample_age"], full["sample_age"]) == (1.5, pytest.approx(190, abs=25))
    assert no_replay["batch_similarity"] > full["batch_similarity"] + 0.1
    assert no_target["target_drift"] > 2 * full["target_drift"] > 0


def test_drift_and_similarity_are_what_their_definitions_say():
    (config,) = cohort_of("env=lineworld q=linear target=off batch_size=3 learn_start=0")
    held_out = np.full((1, 4, 1), 2, np.float32)
    agent = build_agent([config], spec_of(config), held_out, torch.device("cpu"))
    measures = diagnostics.Diagnostics(config, agent, HeldOut(held_out, np.ones((1, 4, 2), bool)))
    with measures.watching_update(200):
        online = agent.learner.online
        online.network.views(online.weights[0])["output.bias"] += 0.5
        agent.batch.frames[0, :, 0, 0] = [0, 1, 5]  # about the typical state: below, below and above
        agent.sampled = np.array([[199, 189, 179]])
    taken = {name: values[0] for name, values in measures.take().items() if name != "q_error"}
    assert taken == pytest.approx({"target_drift": 0.9 * 0.5, "batch_similarity": -1 / 3, "sample_age": 10})


def test_measuring_does_not_change_training(tmp_path, monkeypatch):
    (seldom,) = train(tmp_path / "a")
    monkeypatch.setattr(diagnostics, "_PROBE_EVERY", 1)
    (always,) = train(tmp_path / "b")
    assert same_weights(seldom, always)
    assert (rows(seldom)[-1]["sample_age"], rows(always)[-1]["sample_age"] > 0) == (None, True)
