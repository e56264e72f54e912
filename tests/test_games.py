"""The games, and what the learner and the scores see of them."""

import ale_py
import numpy as np
import pytest
from running import cohort_of, rows, train
from toy_games import SPACES

from ablate.envs import make_game
from ablate.envs.game import Game
from ablate.envs.lanes import Lanes

NOOP, FIRE = 0, 1


def started(line, **options):
    games = Lanes(cohort_of(line), **options)
    games.reset("test")
    return games


@pytest.mark.parametrize(
    ("line", "frames"),
    [
        ("env=atari", 40),
        ("env=gym game=ALE/Breakout-v5", 40),
        ("env=gym game=BreakoutNoFrameskip-v4", 40),
        ("env=atari env.action_repeat=1", 10),
    ],
)
def test_frames_are_skipped_once(line, frames):
    games = started(line)
    game = games.lanes[0].game
    first = game.emulator.getEpisodeFrameNumber()
    for _ in range(10):
        games.step(np.array([NOOP]))
    assert game.emulator.getEpisodeFrameNumber() - first == frames == 10 * games.spec.frames_per_step


def area_weights(source, target):
    edges = np.linspace(0, source, target + 1)
    overlap = np.minimum(edges[1:, None], np.arange(source) + 1) - np.maximum(
        edges[:-1, None], np.arange(source)
    )
    return overlap.clip(0) * target / source


@pytest.mark.parametrize("rom", ["seaquest", "space_invaders"])
def test_atari_frames_are_the_papers_preprocessing_of_the_bare_emulator(rom):
    (config,) = cohort_of(f"env=atari game={rom} env.noop_max=0")
    game, bare = make_game(config.env, rom), ale_py.ALEInterface()
    bare.setFloat("repeat_action_probability", 0)
    bare.setInt("random_seed", 0)
    bare.loadROM(ale_py.roms.get_rom_path(rom))
    bare.reset_game()
    game.reset(0)
    for _ in range(game.emulator.getEpisodeFrameNumber()):
        bare.act(NOOP)
    rows_of, columns_of, total = area_weights(210, 84), area_weights(160, 84), 0
    for action in np.random.default_rng(1).integers(game.spec.actions, size=300).tolist():
        played = [(bare.act(bare.getMinimalActionSet()[action]), bare.getScreenGrayscale()) for _ in range(4)]
        frame, reward, _, terminated, _ = game.step(action)
        assert terminated == bare.game_over()
        if terminated:  # nothing reads a terminal frame
            break
        assert np.abs(frame[0] - rows_of @ np.maximum(played[2][1], played[3][1]) @ columns_of.T).max() < 1
        assert reward == sum(reward for reward, _ in played)
        total += reward
    assert total > 0


def test_episodes_start_after_up_to_thirty_no_op_frames():
    game = started("env=atari").lanes[0].game
    starts = set()
    for _ in range(60):
        game.reset(None)
        starts.add(game.emulator.getEpisodeFrameNumber())
    assert len(starts) > 15 and max(starts) <= 30


def test_a_game_of_breakout_is_one_episode_and_five_terminals():
    games, terminals, episodes = started("env=atari"), 0, []
    while not episodes:
        outcome = games.step(np.array([FIRE]))
        terminals, episodes = terminals + outcome.terminals[0], outcome.episodes
    assert (terminals, episodes[0].capped) == (5, False)
    assert not games.states.reshape(4, -1)[:3].any(), "the next episode's stack starts with zeros"


class Scripted(Game):
    def __init__(self, steps):
        self.steps = iter(steps)

    def reset(self, seed):
        return np.zeros((1, 84, 84), np.uint8)

    def step(self, action):
        return self.reset(None), *next(self.steps), False


def test_scores_are_raw_and_whole_while_the_learner_sees_clipped_lives():
    games = started("env=atari")
    games.lanes[0].game = Scripted([(4, False, False), (7, True, False), (10, True, True)])
    outcomes = [games.step(np.array([0])) for _ in range(3)]
    assert [outcome.rewards[0] for outcome in outcomes] == [1, 1, 1]
    assert [outcome.terminals[0] for outcome in outcomes] == [False, True, True]
    assert [episode.score for outcome in outcomes for episode in outcome.episodes] == [21]


def test_threads_do_not_change_what_the_emulators_do():
    one, three = (started("env=atari game=seaquest seed=[0,1]", width=2, threads=n) for n in (1, 3))
    for actions in np.random.default_rng(0).integers(18, size=(60, 4)):
        one.step(actions), three.step(actions)
    assert np.array_equal(one.states, three.states)
    assert len({state.tobytes() for state in one.states.reshape(4, -1)}) == 4


@pytest.mark.parametrize(
    "line",
    [
        "game=breakout env.sticky=0.25",
        "game=enduro env.action_repeat=1 env.noop_max=0",
        "game=air_raid env.action_repeat=2 env.noop_max=7",  # 250 lines, not 210
    ],
)
def test_the_emulator_gives_the_same_bits_in_the_background(line):
    line = f"env=atari env.max_episode_steps=200 {line}"
    direct, threaded = started(line), started(line, threads=2)
    assert type(direct.lanes[0].game) is not type(threaded.lanes[0].game)
    for action in np.random.default_rng(0).integers(direct.spec.actions, size=(650, 1)):
        ours, theirs = direct.step(action), threaded.step(action)
        assert all(map(np.array_equal, ours[:4], theirs[:4], strict=True))


def test_a_policy_that_never_fires_ends_at_the_cap():
    games = started("env=atari env.max_episode_steps=50")
    ended = [games.step(np.array([NOOP])).episodes for _ in range(50)]
    assert not any(ended[:-1])
    assert [(episode.score, episode.capped) for episode in ended[-1]] == [(0, True)]


def test_an_endless_episode_gets_a_flagged_partial_score(tmp_path):
    (run,) = train(tmp_path, "env=gym game=toy_games:Endless-v0 env.max_episode_steps=60")
    assert [(row["step"], row["score"], row["capped"]) for row in rows(run)] == [
        (step, 60, row["episodes"]) for step, row in zip((0, 200, 400), rows(run), strict=True)
    ]


@pytest.mark.parametrize("name", SPACES)
def test_any_ordinary_spaces_train(tmp_path, name):
    (run,) = train(tmp_path, f"env=gym game=toy_games:{name}-v0 steps=70 batch_size=4 q.hidden=[8]")
    assert (rows(run)[-1]["score"], rows(run)[-1]["updates"]) == (7, 20)


def test_every_combination_of_a_multi_discrete_action_is_offered():
    assert started("env=gym game=toy_games:Several-v0").spec.action_names == (
        *("[ 1 -1]", "[1 0]", "[1 1]"),
        *("[ 2 -1]", "[2 0]", "[2 1]"),
    )


def test_catch_can_always_be_won_by_moving_toward_the_ball():
    games, scores = started("env=catch"), []
    while len(scores) < 200:
        frame = games.frames[0, 0]
        toward = np.sign(frame[:-1].max(0).argmax() - frame[-1].argmax()) + 1
        scores += [episode.score for episode in games.step(np.array([toward])).episodes]
    assert set(scores) == {1}


def test_action_repeat_sums_rewards_and_stops_at_the_end():
    games = started("env=gym game=toy_games:Counter-v0 env.action_repeat=2")
    assert [games.step(np.array([0])).rewards[0] for _ in range(2)] == [2, 1]
