"""The parts that came after 2015, in whole runs: known answers, combinations, and what is refused."""

import re
import shlex

import numpy as np
import pytest
import torch
from breaking import members_in, outcome, stop_at
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st
from reference import CPU, compare_with_reference
from running import ROOT, cohort_of, rows, same_weights, train

from ablate import load_policy
from ablate.envs.lanes import Lanes
from ablate.errors import UsageError
from ablate.launching.job import run_job
from ablate.learning import agent as agents
from ablate.learning.build import build_agent
from ablate.storage.identity import run_folder
from ablate.sweeps.prepare import spec_of
from ablate.sweeps.sweep import read_sweep

RAINBOW = "double=on replay=prioritized dueling=on n_step=3 head=categorical explore=noisy"
EXACT = "env=gym gamma=0.5 epsilon.end=1 batch_size=16 q.hidden=[32] lr=1e-2 lr_schedule=linear steps=2000"


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("", 2),
        ("n_step=3 actors=4 target=soft target.tau=0.1", 2),
        ("head=categorical", 2),
        ("head=quantile dueling=on", 2),
        ("explore=noisy q.norm=layer", 2),
        ("munchausen=on munchausen.tau=1", (1 - 0.9 * np.log(2) + 0.5 * np.log(2)) / 0.5),
        ("munchausen=on munchausen.tau=1 head=categorical", (1 - 0.4 * np.log(2)) / 0.5),
    ],
)
def test_a_reward_of_one_for_ever(tmp_path, line, value):
    (run,) = train(tmp_path, f"{EXACT} game=known_games:Forever-v0 {line}")
    assert load_policy(run).q_values(np.ones(1)) == pytest.approx([value, value], abs=0.02)


def test_three_step_returns_stop_at_the_end():
    """The target is frozen at 0."""
    (config,) = cohort_of(f"{EXACT} game=known_games:Five-v0 q=linear n_step=3 lr=0.05 learn_start=0")
    games = Lanes([config])
    agent = build_agent([config], games.spec, games.states, CPU)
    agent.learner.target.q.weights.zero_()
    games.reset("test")
    agent.memory.see(games.frames, None)
    for step in range(1, 2001):
        agent.memory.add(games.step(agent.act(games.states, None, step)))
        agent.learn(step)
    q = agent.q_values(np.eye(6, dtype=np.float32)[None, :5])[0]
    assert pytest.approx(np.tile([1.75, 1.75, 1.75, 1.5, 1], (2, 1)), abs=0.01) == q.T


def test_a_distribution_is_learned_and_its_clipping_shows(tmp_path):
    """The coin pays −2 or +2 and ends the game."""
    line = f"{EXACT} game=known_games:Coin-v0 head=categorical"
    (suited,), (clipped,) = train(tmp_path, line), train(tmp_path, f"{line} head.v_min=-1 head.v_max=1")
    assert load_policy(suited).config.head.v_max == 4.8
    assert rows(suited)[-1]["edge_mass"] < 0.01 and rows(clipped)[-1]["edge_mass"] > 0.99
    assert rows(clipped, "train")[-1]["loss"] == pytest.approx(np.log(2), abs=0.03)


@pytest.mark.parametrize(
    ("line", "bound"),
    [("env=gym", 120), ("env=gym game=Acrobot-v1 gamma=0.9", 12), ("", 1.2), ("env=atari", 10)],
)
def test_the_support_suits_the_returns(line, bound):
    head = cohort_of(f"{line} head=categorical")[0].head
    assert (head.atoms, head.v_min, head.v_max) == (51, -bound, bound)


def agent_with_values(line, values):
    members = cohort_of(f"q=linear learn_start=500 actors=500 {line}")
    agent = build_agent(members, spec_of(members[0]), np.zeros((1, 1, 70), np.uint8), CPU)
    online = agent.learner.online
    online.network.views(online.weights[0])["output.bias"][:] = torch.tensor(values)
    return agent


def shares_of_actions(agent, steps, legal=None):
    actions = [agent.act(np.zeros((1, 500, 70), np.uint8), legal, step) for step in steps]
    return np.bincount(np.ravel(actions), minlength=3) / (500 * len(actions))


def test_boltzmann_draws_from_the_softmax_of_the_legal_actions():
    agent, steps = (
        agent_with_values("explore=boltzmann explore.temperature=0.5", [0, 0.5, 1]),
        range(501, 20000, 500),
    )
    odds = np.exp([0, 1, 2])
    assert shares_of_actions(agent, steps) == pytest.approx(odds / odds.sum(), abs=0.01)
    legal = np.tile([True, True, False], (1, 500, 1))
    assert shares_of_actions(agent, steps, legal) == pytest.approx([*odds[:2] / odds[:2].sum(), 0], abs=0.01)


def test_noise_is_fresh_for_each_action_and_replaces_epsilon_after_the_warm_up():
    agent = agent_with_values("explore=noisy", [0, 0, -10])
    assert shares_of_actions(agent, [1]) == pytest.approx([1 / 3] * 3, abs=0.07)
    assert shares_of_actions(agent, range(501, 200_000, 500)) == pytest.approx([0.5, 0.5, 0], abs=0.07)


@pytest.mark.parametrize(
    ("line", "batch", "age"),
    [("actors=8", 8, 3.5 + 2), ("n_step=3", 4, 1.5 + 2), ("actors=4 n_step=2", 4, 1.5 + 4)],
)
def test_actors_and_n_steps_keep_the_updates_and_learn_from_the_newest(
    tmp_path, monkeypatch, line, batch, age
):
    ages, learn = [], agents.Agent.learn
    monkeypatch.setattr(
        agents.Agent, "learn", lambda self, step: (learn(self, step), ages.append(step - 1 - self.sampled))
    )
    (run,) = train(tmp_path, f"replay=off q=linear {line}")
    assert [rows(run)[-1][key] for key in ("step", "updates", "samples")] == [400, 88, 88 * batch]
    assert np.mean(ages) == pytest.approx(age)
    actors = load_policy(run).config.actors
    assert sum(row["episodes"] for row in rows(run, "train")) == 400 // actors // 9 * actors


def test_switches_change_only_their_own_part(tmp_path):
    """With random actions only, what is played cannot depend on what is learned."""
    (plain,) = train(tmp_path, "epsilon.end=1")
    for line in (
        "n_step=2",
        "target=soft",
        "munchausen=on",
        "grad_clip=0.1",
        "lr_schedule=linear",
        "optimizer=sgd",
    ):
        (run,) = train(tmp_path, f"epsilon.end=1 {line}")
        assert rows(run)[0] == rows(plain)[0] and not same_weights(run, plain)
        assert [row["return"] for row in rows(run, "train")] == [
            row["return"] for row in rows(plain, "train")
        ]


CHOICES = [
    [
        "env=catch",
        "env=gym q.hidden=[17,9]",
        "env=catch q=linear history=2",
        "env=minatar env.max_episode_steps=9",
    ],
    ["replay=on replay.capacity=40", "replay=off", "replay=prioritized replay.capacity=40"],
    ["target=on", "target=off", "target=soft", "target=off target.gradient=true"],
    ["head=scalar", "head=categorical head.atoms=11", "head=quantile head.atoms=5"],
    ["explore=epsilon", "explore=boltzmann", "explore=noisy"],
    ["optimizer=rmsprop", "optimizer=adam adam.eps=1e-4", "optimizer=sgd"],
    *(
        ["", part]
        for part in (
            *("double=on", "dueling=on", "q.norm=layer", "munchausen=on munchausen.tau=0.3", "n_step=3"),
            *("actors=3", "grad_clip=0.5", "lr_schedule=linear"),
        )
    ),
]


@settings(max_examples=30, phases=[Phase.generate])  # shrinking whole runs takes minutes
@given(words=st.tuples(*map(st.sampled_from, CHOICES)), stop=st.integers(1, 119))
def test_any_combination_is_right_and_the_same_in_a_cohort_alone_and_resumed(tmp_path_factory, words, stop):
    line = f"{' '.join(words)} batch_size=5 steps=120 learn_start=20 eval.every=60"
    assume("target.gradient" not in line or "head=scalar" in line)
    compare_with_reference(f"{line} lr=0.01", 0.02)
    out = tmp_path_factory.mktemp("runs")
    cohort, alone = (
        members_in(out / "cohort", f"{line} seed=[0,1,2]"),
        members_in(out / "alone", f"{line} seed=2"),
    )
    stop_at(cohort, stop)
    assert (run_job(cohort).error, run_job(alone).error) == (None, None)
    assert outcome(cohort[-1]) == outcome(alone[0])
    assert len(list(load_policy(run_folder(alone[0])).play())) > 1


def test_a_recording_of_the_update_changes_nothing(tmp_path, monkeypatch):
    line = f"{RAINBOW} munchausen=on grad_clip=1 target=soft q.norm=layer seed=[0,1]"
    recorded = train(tmp_path / "a", line)
    monkeypatch.setattr(agents, "fastest_call", lambda function, *_: function)
    assert all(map(same_weights, recorded, train(tmp_path / "b", line), strict=True))


def test_rainbow_on_atari_has_the_same_bits_on_any_number_of_threads(tmp_path):
    line = f"env=atari {RAINBOW} steps=70 batch_size=4 env.max_episode_steps=20 eval.held_out=4 eval.steps=1"
    shared, (alone,) = (
        train(tmp_path / "a", f"{line} seed=[0,1] threads=2"),
        train(tmp_path / "b", f"{line} seed=1"),
    )
    assert same_weights(shared[1], alone) and rows(shared[1]) == rows(alone)
    assert rows(alone, "train")[-3]["loss"] == pytest.approx(np.log(51), rel=0.1)


REFUSED = [
    ("replay.capacity=8", "cannot fill a batch"),
    ("replay=off replay.window=2 actors=4", "never learn from some"),
    ("actors=64 learn_start=10", "Raise learn_start"),
    ("head=categorical head.atoms=1", "Raise head.atoms"),
    ("head=categorical head.v_min=5", "must be below head.v_max"),
    ("head=quantile target=off target.gradient=true", "no gradient can pass"),
    ("n_step=0", "n_step=0 is not possible"),
    ("target=soft target.tau=2", "target.tau=2 is not possible"),
    ("grad_clip=0", "grad_clip=0 is not possible"),
    ("head=c51", "Choose from categorical, quantile, scalar"),
]


@pytest.mark.parametrize(("line", "reason"), REFUSED)
def test_a_combination_with_no_meaning_is_refused(line, reason):
    with pytest.raises(UsageError, match=re.escape(reason)):
        cohort_of(line)


@pytest.mark.parametrize(
    ("line", "runs"),
    [
        ("target=on,off target.period=50,500", 3),
        ("target=off double=on,off", 1),
        ("target=off double=on,off explore=noisy", 2),
        ("head=scalar,quantile head.atoms=5,9", 3),
        ("q=linear q.norm=none,layer", 1),
        ("head=categorical loss=huber,mse", 1),
    ],
)
def test_the_same_algorithm_trains_once(line, runs):
    assert sum(map(len, read_sweep(shlex.split(line)).jobs)) == runs


def test_the_manual_has_a_row_for_each_conflict():
    manual, source = (
        (ROOT / name).read_text() for name in ("docs/switches.md", "ablate/config/conflicts.py")
    )
    table = manual.partition("## Combinations that are refused")[2].partition("\n## ")[0]
    assert table.count("\n| `") + table.count("\n| your") == source.count("\n        (\n")
