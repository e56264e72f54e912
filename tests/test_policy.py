"""Using a trained agent: `load_policy` and `python -m ablate.watch`."""

import shutil
import sys

import gymnasium
import imageio_ffmpeg
import numpy as np
import pytest
import torch
from PIL import Image
from reference import network
from running import command, train, weights

from ablate import load_policy, watch
from ablate.errors import UsageError
from ablate.film import captions

BRIEF = "steps=60 eval.steps=1 env.max_episode_steps=30"


@pytest.fixture(scope="module")
def atari(tmp_path_factory):
    (run,) = train(tmp_path_factory.mktemp("atari"), f"env=atari {BRIEF} q.hidden=[16] batch_size=2")
    return run


@pytest.fixture(scope="module")
def catch(tmp_path_factory):
    return train(tmp_path_factory.mktemp("catch"), "lr=[1e-3,2e-3]")


def test_a_policy_and_model_pt_in_a_plain_module_give_the_same_values(atari):
    policy = load_policy(atari)
    states = np.random.default_rng(0).integers(0, 256, (3, 4, 84, 84))
    model = {name: tensor.double() for name, tensor in weights(atari).items()}
    expected = [
        network(model, state, policy.config)[:, 0].numpy() for state in torch.from_numpy(states / 255)
    ]
    assert policy.q_values(states) == pytest.approx(np.array(expected), abs=1e-5)
    assert policy.q_values(states[0]).shape == (4,)
    for wrong, mend in ((states / 255, "unscaled"), (states[:, :3], "must end in shape")):
        with pytest.raises(UsageError, match=mend):
            policy.q_values(wrong)


def test_a_policy_stacks_the_frames_that_it_is_shown(tmp_path):
    (run,) = train(tmp_path, f"env=gym {BRIEF} history=2 q=linear")
    policy, observations = load_policy(run), np.random.default_rng(0).normal(0, 10, (30, 4))
    stacks = np.hstack([np.vstack([np.zeros(4), observations[:-1]]), observations])
    expected = policy.q_values(stacks).argmax(1).tolist()
    assert set(expected) == {0, 1}
    for _ in range(2):
        policy.reset()
        assert [policy(observation) for observation in observations] == expected


@pytest.mark.parametrize("name", ["Dict", "Integer", "Planes"])
def test_a_policy_speaks_its_environments_own_spaces(tmp_path, name):
    (run,) = train(tmp_path, f"env=gym game=toy_games:{name}-v0 {BRIEF} batch_size=4")
    env = gymnasium.make(f"toy_games:{name}-v0")
    assert env.action_space.contains(load_policy(run)(env.reset(seed=0)[0]))


def test_pictures_are_in_colour_and_do_not_change_the_game(atari):
    policy = load_policy(atari)
    plain, filmed = (list(policy.play(3, epsilon=0.5, pictures=pictures)) for pictures in (False, True))
    assert np.array_equal([moment.q for moment in plain], [moment.q for moment in filmed])
    assert (len(filmed), filmed[0].picture.shape) == (30, (210, 160, 3))
    assert not np.array_equal(filmed[0].picture, filmed[-1].picture)


def test_watch_writes_a_gif_of_agents_side_by_side(tmp_path, catch, atari):
    result = command(f"{catch[0]} {catch[1]} {atari} --steps 12", tmp_path, "ablate.watch")
    assert (result.returncode, result.stdout) == (0, "Wrote watch.gif\n")
    with Image.open(tmp_path / "watch.gif") as film:
        assert (film.n_frames, film.width) == (12, 3 * 272)


def run_watch(monkeypatch, *words):
    monkeypatch.setattr(sys, "argv", ["watch", *map(str, words)])
    return watch.main()


def test_watch_writes_an_mp4(tmp_path, catch, monkeypatch):
    run_watch(monkeypatch, catch[0], "--steps", 20, "--out", tmp_path / "a film.MP4")
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / "a film.MP4")[0] == 20


def test_watch_refuses_bad_input_and_writes_nothing(tmp_path, catch, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.gif").write_text("mine")
    shutil.copytree(catch[0], "cut")
    (tmp_path / "cut/model.pt").write_bytes((catch[0] / "model.pt").read_bytes()[:500])
    for words, mend in [
        ([catch[0].parent], "such as .*seed-0"),
        (["cut"], "missing or damaged"),
        ([catch[0], "--out", "mine.gif"], "--overwrite"),
        ([catch[0], "--out", "film.avi"], ".gif or .mp4"),
        ([catch[0], "--out", "no/film.gif"], "cannot be written"),
        ([catch[0], "--steps", 10**6], "Give 1 to 2,000"),
    ]:
        with pytest.raises(UsageError, match=mend):
            run_watch(monkeypatch, *words)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cut", "mine.gif"]
    assert (tmp_path / "mine.gif").read_text() == "mine"


def test_captions_name_what_differs_and_fit_their_panel(tmp_path):
    lines = ("n_step=3 head=categorical dueling=on explore=noisy double=on", "q.norm=layer grad_clip=0.5")
    first, second = captions([load_policy(train(tmp_path, f"steps=60 {line}")[0]) for line in lines])
    assert len(first) == len(second) and max(map(len, first + second)) <= 40
    for caption, line in zip((first, second), lines, strict=True):
        assert set(line.split()) <= set(" ".join(caption).split())
        assert not any(word in " ".join(caption) for word in ("None", "atoms", "gamma"))
