"""Gymnasium environments as they are: arguments, wrappers, limits, frame skips and seeds."""

import random

import gymnasium
import numpy as np
import pytest
from awkward_games import Still
from breaking import members_in, outcome, stop_at
from gymnasium.envs.registration import EnvSpec
from running import cohort_of, rows, train

from ablate import load_policy
from ablate.envs import check_game
from ablate.envs.lanes import Lanes
from ablate.errors import UsageError
from ablate.launching.job import run_job
from ablate.storage.identity import settings_hash
from ablate.sweeps.prepare import prepare
from ablate.sweeps.sweep import read_sweep

BRIEF = "q.hidden=[8] batch_size=4"
RAM = "game=ALE/Breakout-v5 env.kwargs.obs_type=ram"
SKIPPING = "env.wrappers=[{gymnasium.wrappers.MaxAndSkipObservation:{skip:4}}]"


def started(line, **options):
    games = Lanes(prepare(cohort_of(f"env=gym {line}")), **options)  # prepared twice, as in a job
    games.reset("test")
    return games


def first_episode(line):
    """Its length and its end, always taking action 0."""
    games = started(line)
    for step in range(1, 30_000):
        if ended := games.step(np.array([0])).episodes:
            return step, ended[0]


@pytest.mark.parametrize(
    ("line", "steps", "score", "capped"),
    [
        ("", 200, -200, False),
        ("env.max_episode_steps=1000", 1000, -1000, True),
        ("env.max_episode_steps=50", 50, -50, True),
        ("env.kwargs.max_episode_steps=300", 300, -300, False),
        ("env.action_repeat=4", 50, -200, False),
        ("env.action_repeat=4 env.max_episode_steps=200", 200, -800, True),
        (f"{SKIPPING} env.max_episode_steps=200", 200, -800, True),
        ("env.wrappers=[gymnasium.wrappers.TimeAwareObservation] env.max_episode_steps=300", 300, -300, True),
        ("game=awkward_games:WrappedCar-v0", 200, -200, False),
        ("game=awkward_games:WrappedCar-v0 env.max_episode_steps=300", 300, -300, True),
    ],
)
def test_an_episode_is_as_long_as_the_settings_say(line, steps, score, capped):
    length, episode = first_episode(f"game=MountainCar-v0 {line}")
    assert (length, episode.score, episode.capped) == (steps, score, capped)
    assert episode.last_frame is not None, "a time limit is no terminal"


def test_a_longer_limit_holds_in_evaluation(tmp_path):
    (run,) = train(tmp_path, f"env=gym game=MountainCar-v0 env.max_episode_steps=1000 steps=60 {BRIEF}")
    assert [row["score"] for row in rows(run)] == [-1000, -1000]


@pytest.mark.parametrize(("cap", "notes"), [("null", 0), (12, 0), (50, 1)])
def test_a_limit_in_the_games_own_code_is_mentioned_if_it_defeats_the_cap(cap, notes, tmp_path, capsys):
    line = f"game=awkward_games:Impatient-v0 env.max_episode_steps={cap} checkpoint.every_s=1e-9"
    train(tmp_path, f"env=gym {line} {BRIEF} steps=30 eval.steps=1 eval.held_out=1")
    assert capsys.readouterr().err.count("cut an episode off after 12 steps") == notes


@pytest.mark.parametrize(
    ("line", "cap"),
    [
        ("game=ALE/Breakout-v5", 27_000),
        ("game=BreakoutNoFrameskip-v4 env.action_repeat=2", 54_000),
        (RAM, 27_000),
        ("game=ALE/Breakout-v5 env.kwargs.max_num_frames_per_episode=400", 100),
    ],
)
def test_an_atari_id_keeps_its_own_limit(line, cap):
    assert cohort_of(f"env=gym {line}")[0].env.max_episode_steps == cap


@pytest.mark.parametrize("line", ["game=ALE/Breakout-v5", RAM])
def test_an_atari_ids_limit_can_be_lengthened(line):
    assert first_episode(f"{line} env.kwargs.max_num_frames_per_episode=80 env.max_episode_steps=50")[0] == 50


@pytest.mark.parametrize(
    ("line", "skip"),
    [
        ("game=BreakoutNoFrameskip-v4 env.action_repeat=4", 4),
        ("game=BreakoutNoFrameskip-v4 env.action_repeat=1", 1),
        ("game=Breakout-v4 env.action_repeat=3", 3),
        ("game=ALE/Breakout-v5 env.action_repeat=2", 2),
        ("game=ALE/Breakout-v5 env.kwargs.frameskip=1", 1),
        (RAM, 4),
        (f"{RAM} env.action_repeat=3", 3),
        (f"game=BreakoutNoFrameskip-v4 {SKIPPING}", 4),
    ],
)
def test_frames_are_skipped_once_on_every_id(line, skip):
    games = started(line)
    game = games.lanes[0].game
    emulator = game.env.unwrapped.ale if hasattr(game, "env") else game.emulator
    first = emulator.getEpisodeFrameNumber()
    for _ in range(10):
        games.step(np.array([0]))
    assert emulator.getEpisodeFrameNumber() - first == 10 * skip == 10 * games.spec.frames_per_step


def test_an_atari_games_switches_can_be_set():
    games = started("game=ALE/Breakout-v5 env.kwargs.mode=8 env.kwargs.difficulty=1", threads=2)
    state = games.lanes[0].game.emulator.cloneState()
    assert (state.getCurrentMode(), state.getDifficulty(), games.spec.shape) == (8, 1, (1, 84, 84))


# The hashes are the first release's.
@pytest.mark.parametrize(
    ("line", "earlier", "is_kept"),
    [
        ("", "cd7b1cd91172", True),
        ("env.action_repeat=1", "cd7b1cd91172", True),
        ("env.action_repeat=2", "03627936d6bc", True),
        ("game=FrozenLake-v1", "37b6d11c44e9", True),
        ("game=Blackjack-v1", "6741aa8b4673", True),
        ("game=CliffWalking-v1 env.max_episode_steps=50000", "9ac53e800c25", True),
        ("game=MountainCar-v0 env.max_episode_steps=100", "bdb6b1d728da", True),
        ("game=ALE/Breakout-v5 env.max_episode_steps=500", "ff4e4a6c4945", True),
        ("game=MountainCar-v0 env.max_episode_steps=1000", "4ab40c6665ca", False),
        ("env.action_repeat=2 env.max_episode_steps=500", "03627936d6bc", False),
        ("game=ALE/Breakout-v5", "bdc6d35685f1", False),
        ("game=BreakoutNoFrameskip-v4 env.action_repeat=4 env.max_episode_steps=500", "ebe9541fbf3e", False),
    ],
)
def test_a_run_keeps_its_folder_unless_its_settings_now_compute_something_else(line, earlier, is_kept):
    members = cohort_of(f"env=gym {line}")
    assert settings_hash(prepare(members)[0]) == settings_hash(members[0])
    assert (settings_hash(members[0]) == earlier) == is_kept


def test_the_discount_is_lower_on_minigrid_unless_it_is_given(monkeypatch):
    monkeypatch.setattr(Still, "__module__", "minigrid.envs")
    monkeypatch.setitem(gymnasium.registry, "Room-v0", EnvSpec("Room-v0", lambda: Still(shape=[2])))
    monkeypatch.setattr(gymnasium.registry["Room-v0"].entry_point, "__module__", "awkward_games")
    lines = ("game=Room-v0", "game=Room-v0 gamma=0.99", "game=CartPole-v1")
    assert [cohort_of(f"env=gym {line}")[0].gamma for line in lines] == [0.9, 0.99, 0.99]


def test_arguments_reach_the_environment_and_can_be_swept():
    words = ["env=gym", "game=FrozenLake-v1", "+env.kwargs.desc=[SFG]", "env.kwargs.is_slippery=False,True"]
    scores = []
    for job in read_sweep(words).jobs:
        games = Lanes(job, width=50)
        games.reset("test")
        scores.append(sum(games.step(np.full(50, 2)).rewards.sum() for _ in range(2)))
    assert scores[0] == 50 and scores[1] < 15  # two slippery steps both go right one time in nine


def test_wrappers_apply_in_order_and_a_policy_has_them_too(tmp_path):
    wrappers = "[{awkward_games.Bonus:{amount:2}},{gymnasium.wrappers.ClipReward:{max_reward:2.5}}]"
    (run,) = train(tmp_path, f"env=gym game=toy_games:Counter-v0 env.wrappers={wrappers} steps=60 {BRIEF}")
    assert rows(run)[-1]["score"] == list(load_policy(run).play())[-1].score == 3 * 2.5


def test_every_way_to_write_a_wrapper_is_the_same_run():
    spellings = ["{PATH:{amount:2}}", "{cls:PATH,amount:2}", "{cls:PATH,options:{amount:2}}"]
    lines = [f"env=gym env.wrappers=[{each.replace('PATH', 'awkward_games.Bonus')}]" for each in spellings]
    assert len({settings_hash(cohort_of(line)[0]) for line in lines}) == 1


@pytest.mark.parametrize(
    ("line", "mend"),
    [
        ("game=FrozenLake-v1 env.kwargs.slippery=false", "Its arguments are .*is_slippery"),
        ("game=FrozenLake-v1 env.kwargs.map_name=9x9", "KeyError: .*9x9"),
        ("env.wrappers=[awkward_games.Bonus]", "missing a required argument: 'amount'"),
        ("env.wrappers=[awkward_games.Bonsu]", "Did you mean Bonus"),
        ("env.wrappers=[gymnasium.wrappers.NormalizeObservation]", "different scales"),
        ("env.wrappers=[Bonus]", "module.Class"),
        ("env.wrappers=[3]", "should list import paths"),
        ("env.layout=channels_last", "finds no image"),
        ("env.pixel_scale=0.5", "gives none"),
        ("env=catch env.kwargs.rows=3", "takes no env.kwargs"),
        ("env=atari env.action_mask=true", "takes no env.action_mask"),
        ("game=ALE/Breakout-v5 env.kwargs.mode=3", "Choose from 0, 4, 8"),
        ("game=ALE/Breakout-v5 env.kwargs.frameskip=0", "whole number from 1"),
        (f"{RAM} env.noop_max=30", "no no-op starts"),
        (f"{RAM} env.action_repeat=2 env.kwargs.frameskip=2", "Give one"),
        (f"game=BreakoutNoFrameskip-v4 env.action_repeat=4 {SKIPPING}", "would both skip"),
    ],
)
def test_a_setting_that_cannot_be_followed_is_refused(line, mend):
    with pytest.raises(UsageError, match=mend):
        cohort_of(f"env=gym {line}")


def guess(source):
    return f"game=awkward_games:Guess-v0 env.kwargs.source={source}"


@pytest.mark.parametrize("source", ["numpy", "normal", "python", "torch", "space", "forgotten"])
def test_a_game_that_ignores_its_seed_repeats_whatever_plays_beside_it(source):
    def shown(seeds):
        games = started(f"{guess(source)} seed={seeds}")
        return [games.step(np.zeros(len(games.lanes), int)).frames.argmax(1).tolist() for _ in range(45)]

    (config,), outside = cohort_of(f"env=gym {guess(source)}"), random.getstate()
    check_game(config.env, config.game)
    pair, alone = np.array(shown("[0,1]")), np.array(shown(1))
    assert np.array_equal(pair[:, 1], alone[:, 0]) and not np.array_equal(pair[:, 0], pair[:, 1])
    assert not np.array_equal(alone[:20], alone[20:40]), "each episode is new"
    assert random.getstate() == outside


def test_a_game_that_ignores_its_seed_resumes_exactly(tmp_path):
    unbroken, broken = (members_in(tmp_path / out, f"env=gym {guess('python')} {BRIEF}") for out in "ab")
    stop_at(broken, 130)
    assert run_job(unbroken).error is run_job(broken).error is None
    assert outcome(broken[0]) == outcome(unbroken[0])


@pytest.mark.parametrize(
    ("source", "cause"),
    [("generator", r"self\.rng"), ("rare", r"self\.rng"), ("clock", "played differently")],
)
def test_a_game_that_cannot_be_made_to_repeat_is_refused(source, cause):
    (config,) = cohort_of(f"env=gym {guess(source)}")
    with pytest.raises(UsageError, match=f"{cause}.*draw only from self.np_random"):
        check_game(config.env, config.game)


@pytest.mark.parametrize("game", ["CartPole-v1", "Acrobot-v1", "Taxi", "Blackjack-v1", "FrozenLake-v1"])
def test_a_game_that_is_reused_plays_as_a_new_one(game):
    used, new = started(f"game={game}"), started(f"game={game}")
    actions = np.random.default_rng(0).integers(used.spec.actions, size=(2, 250, 1))
    for action in actions[0]:
        used.step(action)
    used.reset("test")
    for action in actions[1]:
        assert np.array_equal(used.step(action).frames, new.step(action).frames)
