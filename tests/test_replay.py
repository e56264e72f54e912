"""The memory against a plain list of transitions, and the samplers against their definitions."""

import itertools
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from running import cohort_of
from scipy.stats import chisquare

from ablate.config.parts import Replay
from ablate.envs.lanes import Episode, Lanes, Outcome
from ablate.replay.memory import Memory
from ablate.replay.prioritized import Prioritized
from ablate.replay.samplers import Latest, Uniform


def read_all(memory, runs=1):
    batch = memory.blank_batch(len(memory.stored))
    batch.frames[:] = 99
    memory.read(np.tile(memory.stored, (runs, 1)), batch)
    return batch


def two_episodes(game, line=""):
    members = cohort_of(f"env=gym game=toy_games:{game}-v0 gamma=0.5 {line}")
    games = Lanes(members)
    games.reset("test")
    memory = Memory(members[0], games.spec, games.states)
    memory.see(games.frames, None)
    for _ in range(6):
        memory.add(games.step(np.array([0])))
    batch = read_all(memory)
    return batch.frames[0, :, :, 0].tolist(), batch.rewards[0].tolist(), batch.discounts[0].tolist()


def test_no_transition_crosses_a_reset():
    frames, _, discounts = two_episodes("Counter")
    assert [state for state, _ in frames] == [0, 1, 2] * 2
    assert [pair for pair, goes_on in zip(frames, discounts, strict=True) if goes_on] == [[0, 1], [1, 2]] * 2


def test_a_time_limit_bootstraps_from_the_last_observation():
    assert two_episodes("CutCounter") == ([[0, 1], [1, 2], [2, 3]] * 2, [1] * 6, [0.5] * 6)


def test_it_does_so_with_fewer_than_n_steps():
    frames, rewards, discounts = two_episodes("CutCounter", "n_step=2")
    assert frames == [[0, 2], [1, 3], [2, 3], [0, 2], [1, 3]]
    assert (rewards, discounts) == ([1.5, 1.5, 1, 1.5, 1.5], [0.25, 0.25, 0.5, 0.25, 0.25])


def n_step_transition(stream, first, n_step):
    """From a plain list of one game's (state, legal, action, reward, event, next state, next legal)."""
    total, discount = 0, 1
    for *_, reward, event, following, next_legal in stream[first : first + n_step]:  # noqa: B007
        total, discount = total + discount * reward, discount * 0.5
        if event != "on":
            break
    state, legal, action = stream[first][:3]
    ends = event in ("life", "end")
    return (state, legal, action, total, *((0, None, None) if ends else (discount, following, next_legal)))


@settings(max_examples=150)
@given(
    turns=st.integers(1, 25),
    sizes=st.tuples(st.integers(1, 12), st.integers(1, 4), st.integers(1, 4), st.integers(1, 3)),
    compress=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_memory_returns_what_lists_of_whole_stacks_would(turns, sizes, compress, seed):
    (capacity, history, n_step, actors), random = sizes, np.random.default_rng(seed)
    lanes, blank = 2 * actors, [[0, 0, 0]] * (history - 1)
    config = SimpleNamespace(
        transitions_kept=capacity, history=history, n_step=n_step, actors=actors, gamma=0.5
    )

    def new_states():
        return random.integers(1, 256, (lanes, 3), np.uint8), random.random((lanes, 4)) < 0.5

    def new_memory():
        with patch("ablate.replay.memory.is_compressed", return_value=compress):
            return Memory(config, SimpleNamespace(actions=4, masked=True), np.ones((2, 1, 3), np.uint8))

    memory, (frames, legal), streams = new_memory(), new_states(), [[] for _ in range(lanes)]
    memory.see(frames, legal.reshape(2, actors, 4))
    present = [([*blank, frame], mask) for frame, mask in zip(frames.tolist(), legal.tolist(), strict=True)]
    for _ in range(turns):
        events = random.choice(["on", "on", "on", "life", "end", "cut"], lanes)
        (frames, legal), (last, last_legal), episodes = new_states(), new_states(), []
        actions, rewards = random.integers(4, size=lanes), np.float32(random.integers(-9, 9, lanes))
        for lane, event in enumerate(events):
            (stack, mask), is_cut = present[lane], event == "cut"
            frame, next_mask = (last[lane], last_legal[lane]) if is_cut else (frames[lane], legal[lane])
            following = [*stack[1:], frame.tolist()]
            streams[lane].append(
                (stack, mask, actions[lane], rewards[lane], event, following, next_mask.tolist())
            )
            kept = blank if event in ("end", "cut") else stack[1:]
            present[lane] = [*kept, frames[lane].tolist()], legal[lane].tolist()
            if event in ("end", "cut"):
                episodes.append(Episode(lane, 0, False, *((frame, next_mask) if is_cut else (None, None))))
        outcome = Outcome(actions, rewards, np.isin(events, ["life", "end"]), frames, episodes)
        memory.add(outcome, legal.reshape(2, actors, 4))
        if random.random() < 0.2:  # through a checkpoint
            saved, memory = memory, new_memory()
            for member in range(2):
                memory.load(member, saved.dump(member, saved.needed))

        batch = read_all(memory, runs=2)
        assert memory.stored.stop == max(1, len(streams[0]) - n_step + 1) * actors
        assert len(memory.stored) == min(capacity, memory.stored.stop)
        for member, (index, number) in itertools.product(range(2), enumerate(memory.stored)):
            stacks, action, reward, discount, _, masks = (part[member, index].tolist() for part in batch)
            after = (stacks[-history:], masks[1]) if discount else (None, None)
            expected = n_step_transition(streams[member * actors + number % actors], number // actors, n_step)
            assert (stacks[:history], masks[0], action, reward, discount, *after) == expected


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
    sampler, weights = (
        Prioritized([0], batch_size, len(errors), SETTINGS, updates, np.inf),
        np.ones((1, batch_size)),
    )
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
