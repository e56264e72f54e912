"""The memory against a plain list of transitions, and the samplers against their definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from running import cohort_of
from scipy.stats import chisquare

from ablate.config.parts import Replay
from ablate.envs.lanes import Episode, Lanes, Outcome
from ablate.replay.memory import Batch, Memory
from ablate.replay.prioritized import Prioritized
from ablate.replay.samplers import Latest, Uniform


def read_all(memory, history, runs=1, values=1, dtype=np.float32):
    size = (runs, len(memory.stored))
    frames = np.full((*size, history + 1, values), 99, dtype)
    batch = Batch(frames, np.zeros(size, np.int64), *np.zeros((3, *size), np.float32))
    memory.read(np.tile(memory.stored, (runs, 1)), batch)
    return batch


def two_episodes(game):
    games = Lanes(cohort_of(f"env=gym game=toy_games:{game}-v0"))
    games.reset("test")
    memory = Memory(100, 1, games.states, compress=False)
    memory.begin(games.frames)
    for _ in range(6):
        memory.add(games.step(np.array([0])))
    batch = read_all(memory, 1)
    return batch.frames[0, :, :, 0].tolist(), batch.continues[0].tolist()


def test_no_transition_crosses_a_reset():
    frames, continues = two_episodes("Counter")
    assert [state for state, _ in frames] == [0, 1, 2] * 2
    assert [pair for pair, goes_on in zip(frames, continues, strict=True) if goes_on] == [[0, 1], [1, 2]] * 2


def test_a_time_limit_bootstraps_from_the_last_observation():
    assert two_episodes("CutCounter") == ([[0, 1], [1, 2], [2, 3]] * 2, [1] * 6)


@given(
    events=st.lists(
        st.tuples(*[st.sampled_from(["on", "on", "life", "end", "cut"])] * 2), min_size=1, max_size=40
    ),
    capacity=st.integers(1, 12),
    history=st.integers(1, 5),
    compress=st.booleans(),
)
def test_memory_returns_what_a_list_of_whole_stacks_would(events, capacity, history, compress):
    random = np.random.default_rng(0)

    def new_frames():
        return random.integers(1, 256, (2, 3), np.uint8)

    memory, first = Memory(capacity, history, new_frames()[:, None], compress), new_frames()
    memory.begin(first)
    blank, lists = [[0, 0, 0]] * (history - 1), [[], []]
    stacks = [[*blank, frame.tolist()] for frame in first]
    for step, pair in enumerate(events):
        frames, last, episodes = new_frames(), new_frames(), []
        for member, event in enumerate(pair):
            following = {"cut": last[member].tolist(), "end": [0, 0, 0]}.get(event, frames[member].tolist())
            lists[member].append(([*stacks[member], following], step + member, event in ("on", "cut")))
            stacks[member] = [
                *(blank if event in ("end", "cut") else stacks[member][1:]),
                frames[member].tolist(),
            ]
            if event in ("end", "cut"):
                episodes.append(Episode(member, 0, False, last[member] if event == "cut" else None))
        numbers = step + np.arange(2)
        memory.add(Outcome(numbers, -numbers, np.isin(pair, ["life", "end"]), frames, episodes))
        batch = read_all(memory, history, 2, 3, np.uint8)
        assert np.array_equal(batch.rewards, -batch.actions)
        for member, expected in enumerate(lists):
            found = (part[member].tolist() for part in (batch.frames, batch.actions, batch.continues))
            assert list(zip(*found, strict=True)) == expected[-capacity:]


def test_uniform_replay_draws_every_stored_transition_equally():
    sampler = Uniform([0], 32)
    drawn = np.concatenate([sampler.sample(range(50, 70), update, None)[0] for update in range(500)])
    values, counts = np.unique(drawn, return_counts=True)
    assert values.tolist() == list(range(50, 70))
    assert chisquare(counts).pvalue > 0.01


@pytest.mark.parametrize(("line", "expected"), [("", range(96, 100)), ("replay.window=32", range(68, 100))])
def test_replay_off_takes_the_latest_transitions(line, expected):
    (config,) = cohort_of(f"replay=off {line}")
    assert Latest(1, config.samples_per_update).sample(range(100), 1, None).tolist() == [list(expected)]


SETTINGS = Replay(name="prioritized", capacity=1, window=None, alpha=0.6, beta=0.4)


def prioritized(errors, batch_size, updates=1000):
    sampler, weights = Prioritized([0], batch_size, len(errors), SETTINGS, updates), np.ones((1, batch_size))
    sampler.sample(range(len(errors)), 0, weights)
    sampler.feedback(np.arange(len(errors))[None], np.array([errors], np.float32))
    return sampler, weights


@given(errors=st.lists(st.floats(0.05, 5), min_size=1, max_size=13))
def test_prioritized_frequencies_follow_the_errors_to_the_power_alpha(errors):
    sampler, weights = prioritized(errors, 256)
    drawn = np.concatenate([sampler.sample(range(len(errors)), update, weights)[0] for update in range(20)])
    shares = np.array(errors) ** 0.6 / (np.array(errors) ** 0.6).sum()
    assert np.bincount(drawn, minlength=len(errors)) / len(drawn) == pytest.approx(shares, abs=0.004)


@pytest.mark.parametrize(("update", "beta"), [(0, 0.4), (500, 0.7), (1000, 1.0)])
def test_importance_weights_anneal_as_in_the_paper(update, beta):
    errors = np.array([0.1, 0.5, 1.0, 2.0, 0.3])
    sampler, weights = prioritized(errors, 64)
    drawn = sampler.sample(range(5), update, weights)[0]
    expected = (5 * errors**0.6 / (errors**0.6).sum()) ** -beta
    assert weights[0] == pytest.approx(expected[drawn] / expected.max(), rel=1e-4)


def test_a_new_transition_replaces_the_oldest_with_the_highest_priority_so_far():
    sampler, weights = prioritized([4.0, 1.0, 1.0], 1000)
    values, counts = np.unique(sampler.sample(range(2, 5), 1, weights), return_counts=True)
    assert values.tolist() == [2, 3, 4]
    assert counts / 1000 == pytest.approx(np.array([1, 4**0.6, 4**0.6]) / (1 + 2 * 4**0.6), abs=0.003)
