"""How a Gymnasium environment's observations become frames."""

import numpy as np
import pytest
from awkward_games import CODES
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from running import SHORT, cohort_of, command, rows

from ablate import load_policy
from ablate.envs import make_game
from ablate.envs.gym.layout import evident_layout
from ablate.envs.gym.observations import reading_of
from ablate.errors import UsageError
from ablate.launching.job import run_job
from ablate.storage.identity import run_folder

STILL = "env=gym game=awkward_games:Still-v0"
BRIEF = "steps=300 batch_size=8 q.hidden=[16] eval.steps=5"


def game_of(line):
    (config,) = cohort_of(line)
    return make_game(config.env, config.game)


def read(space, **settings):
    env = cohort_of("env=gym")[0].env.model_copy(update={"layout": evident_layout(space, "It")} | settings)
    return reading_of(space, env)


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((7, 7, 20), (2, 0, 1)),
        ((20, 7, 7), (0, 1, 2)),
        ((4, 4, 16), (2, 0, 1)),
        ((6, 7, 2), (2, 0, 1)),
        ((2, 6, 7), (0, 1, 2)),
        ((3, 3, 2), (2, 0, 1)),
        ((12, 60, 80), (0, 1, 2)),
        ((210, 160, 3), (2, 0, 1)),
    ],
)
def test_channels_are_found_where_the_shape_leaves_no_doubt(shape, axes):
    game = game_of(f"{STILL} 'env.kwargs.shape={list(shape)}'")
    assert np.array_equal(game.reset(0), game.env.view.transpose(axes))
    assert game.spec.shape == tuple(shape[axis] for axis in axes)


@pytest.mark.parametrize(
    "box", ["[8,8,8]", "[10,12,20]", "[4,5,20]", "[5,5] env.kwargs.dtype=float32 env.kwargs.low=-1"]
)
def test_an_ambiguous_layout_is_asked_for_and_then_followed(box):
    line = f"{STILL} env.kwargs.shape={box}"
    with pytest.raises(UsageError, match=r"more than one way. Add env\.layout="):
        cohort_of(line)
    first, last, flat = (
        game_of(f"{line} env.layout={to}") for to in ("channels_first", "channels_last", "flat")
    )
    frames, view = [game.reset(0) for game in (first, last, flat)], flat.env.view
    assert np.array_equal(frames[0], view.reshape(-1, *view.shape[-2:]))
    assert np.array_equal(frames[1], np.moveaxis(np.atleast_3d(view), 2, 0))
    assert np.array_equal(frames[2], view.ravel())


@given(st.tuples(*[st.integers(1, 40)] * 3))
def test_no_layout_is_favoured(shape):
    def judged(shape):
        try:
            return evident_layout(spaces.Box(0, 1, shape), "It")
        except UsageError:
            return None

    mirrored = {"channels_first": "channels_last", "channels_last": "channels_first"}
    assert judged(shape[::-1]) == mirrored.get(judged(shape), judged(shape))


@pytest.mark.parametrize(
    ("space", "shape"),
    [
        (spaces.Box(-np.inf, np.inf, (5, 5)), (25,)),  # a table of vehicles
        (spaces.Box(np.tile([0, -1, -5], (4, 1)), 9, dtype=np.int64), (12,)),  # a stack of vectors
        (spaces.Box(0, 9, (5, 6), np.int64), (1, 5, 6)),
        (spaces.Box(-np.inf, np.inf, (84, 84)), (1, 84, 84)),
    ],
)
def test_a_table_is_no_image(space, shape):
    assert read(space).shape == shape


def test_a_dict_with_text_trains_on_its_numbers_and_says_so_once(tmp_path):
    staged = "target=on,off seed=0 tune.over=lr=1e-3,2e-3 tune.seeds=1"
    done = command(f"{SHORT} env=gym game=awkward_games:Errand-v0 {BRIEF} {staged}", tmp_path)
    (run,) = tmp_path.glob("runs/*/*target-on*/seed-0")
    (said,) = (line for line in done.stderr.splitlines() if "is read as" in line)
    assert (
        "an image, 3 channels of 7 × 7 (image), and 4 more" in said and "text is left out (mission)" in said
    )
    policy = load_policy(run)
    assert (policy.config.q.name, rows(run)[-1]["score"]) == ("conv", 1)
    assert policy({"image": CODES, "facing": 2, "mission": "any"}) == 1


def test_an_images_codes_stay_as_they_are_and_the_numbers_beside_it_are_planes():
    game = game_of("env=gym game=awkward_games:Errand-v0")
    seen = game.reset(0) * game.spec.scale
    assert np.array_equal(seen[:3], np.moveaxis(CODES, 2, 0))
    assert np.array_equal(seen[3:], np.broadcast_to(np.array([0, 0, 1, 0])[:, None, None], (4, 7, 7)))
    assert game_of(f"{STILL} env.kwargs.shape=[7,7,3] env.kwargs.high=255").spec.scale == 1 / 255


@pytest.mark.parametrize(
    ("beside", "dtype"), [(spaces.MultiBinary(2), "uint8"), (spaces.Box(-9, 9, (2,)), "float32")]
)
def test_every_number_of_a_mixed_observation_reaches_the_network_on_its_scale(beside, dtype):
    cameras = [spaces.Box(0, 255, shape, np.uint8) for shape in ((6, 6, 3), (6, 6))]
    space = spaces.Tuple([cameras[0], beside, cameras[1]], seed=3)
    reading, (colour, numbers, grey) = read(space), space.sample()
    frame = reading.encode((colour, numbers, grey))
    assert (frame.shape, frame.dtype) == (reading.shape, dtype) == ((6, 6, 6), reading.dtype)
    assert frame[:4] * reading.scale == pytest.approx(np.moveaxis(np.dstack([colour, grey]), 2, 0) / 255)
    assert frame[4:, 5, 0] * reading.scale == pytest.approx(numbers)


def test_too_many_numbers_for_planes_make_a_vector():
    space = spaces.Dict(board=spaces.MultiBinary((8, 8, 2)), moves=spaces.MultiBinary(500))
    assert read(space).shape == (628,)
    with pytest.raises(UsageError, match="moves would add 500"):
        read(space, layout="channels_last")


def test_a_run_stored_with_the_axes_misread_still_opens_and_is_not_reused(tmp_path):
    (member,) = cohort_of(f"{STILL} env.kwargs.shape=[7,7,20] {BRIEF} learn_start=50 out={tmp_path}")
    stored = member.model_copy(update={"env": member.env.model_copy(update={"layout": "auto"})})
    assert run_job([stored]).error is None
    assert not run_folder(member).exists()
    policy = load_policy(run_folder(stored))
    assert policy.state_shape == (7, 7, 20) and list(policy.play())[-1].score == 1
