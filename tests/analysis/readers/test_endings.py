"""Logs without a status: which runs are whole, and what a repeated step means."""

import numpy as np
import pandas as pd
import pytest

import analysis
from analysis import InputError
from tests.analysis.made_up_studies import one_row
from tests.analysis.readers.shapes import notes_of, scores_of


def episodes(*lengths_of_seeds, **settings):
    """A row for each episode, whose score is its length."""
    return pd.DataFrame(
        {"game": "pole", **settings, "seed": seed, "step": step, "score": length}
        for seed, lengths in enumerate(lengths_of_seeds)
        for length, step in zip(lengths, np.cumsum(lengths), strict=True)
    )


def left_out(frame):
    return list(analysis.load(frame).problems.get("seed", []))


def test_a_budget_in_episodes_keeps_every_seed():
    assert left_out(episodes([10] * 50, [20] * 50, [200] * 50)) == []


def test_a_run_with_too_few_episodes_is_unfinished_however_long_they_are():
    assert left_out(episodes([10] * 50, [20] * 50, [30] * 50, [500] * 20)) == ["3"]


def test_a_budget_in_steps_keeps_the_seed_whose_long_last_episode_never_ended():
    assert left_out(episodes([10] * 1000, [20] * 500, [100] * 11 + [500] * 17, [40] * 100)) == ["3"]


def test_an_unknown_factor_tells_logs_apart_that_share_no_step():
    frame = pd.concat([episodes([10] * 5, [20] * 5, algo="a"), episodes([13] * 5, [23] * 5, algo="b")])
    assert one_row(analysis.load(frame).cells, algo="b", measure="final")["mean"] == 18


def log(steps, scores, seed=0):
    return pd.DataFrame({"game": "pole", "seed": seed, "step": steps, "score": scores})


def test_after_a_restart_the_later_row_counts():
    steps = [100, 200, 300, 400]
    frame = pd.concat([log([100, 200, 300, 300, 400], [1, 2, 3, 4, 10]), log(steps, [2, 3, 4, 11], 1)])
    frame = pd.concat([frame, log([*steps, 300, 400], [3, 4, 0, 0, 5, 12], 2)])
    assert scores_of(frame) == {"0": [1, 2, 4, 10], "1": [2, 3, 4, 11], "2": [3, 4, 5, 12]}
    assert one_row(analysis.load(frame).cells, measure="final")[["mean", "n"]].tolist() == [11, 3]
    assert "3 steps came again after a restart, from row 3" in notes_of(frame)


@pytest.mark.parametrize(
    "steps", [[1, 2, 3, 1, 2, 3], [1, 1, 2, 2, 3, 3], [1, 2, 2, 3, 3, 4, 4], [0, 0, 1, 2, 3], [3, 2, 2, 1]]
)
def test_two_runs_under_one_name_are_no_restart(steps):
    with pytest.raises(InputError, match="two scores for the same"):
        analysis.load(log(steps, range(len(steps))))
